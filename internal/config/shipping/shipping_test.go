package shipping_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config/shipping"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// newCheckout has a file of each state, named after it.
func newCheckout(t *testing.T) (c *shipping.Checkout, paths func(names string) []string) {
	dir, environ := t.TempDir(), Environ(t)
	git := func(args ...string) {
		cmd := Command(t, "git", args...)
		cmd.Dir = dir
		cmd.Env = environ
		Output(t, cmd)
	}
	Write(t, dir, Files{
		".gitignore": "ignored*\n", "tracked": "", ".gitkeep": "", "key": "",
		"pointer": "version https://git-lfs.github.com/spec/v1\r\noid sha256:ab\r\nsize 1\r\n",
	})
	git("init", "-q")
	git("add", "-A")
	Write(t, dir, Files{".git/info/exclude": "mine\n", "ignored": "", "ignored-key": "", "mine": "", "untracked": ""})
	Check(t, os.Link(filepath.Join(dir, "key"), filepath.Join(dir, "key-too")))
	paths = func(names string) (all []string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, filepath.Join(dir, name))
		}
		return all
	}
	c = shipping.Open(t.Context(), dir, environ)
	for _, name := range paths("key ignored-key absent") {
		c.AddSecret(name)
	}
	return c, paths
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		files, generated string
		ignored          shipping.Choice
		want             string
	}{
		{files: "tracked", want: "ships tracked, as cloned"},
		{files: "ignored .gitkeep", want: "ships ignored .gitkeep."},
		{files: "ignored tracked", want: "may be secrets:\n  ignored\n"},
		{files: "ignored untracked", want: "may be secrets"},
		{files: "ignored tracked", ignored: shipping.Skip, want: "ships tracked, as cloned"},
		{files: "ignored mine tracked", ignored: shipping.Ship, want: "ships ignored mine tracked."},
		{files: "ignored", ignored: shipping.Skip, want: "leaves nothing"},
		{files: "mine tracked", want: "ships tracked,"},
		{files: "mine", want: "only your own git settings"},
		{files: "key key-too ignored-key tracked", want: "ships tracked, as cloned. []"},
		{files: "key tracked", ignored: shipping.Ship, want: "ships tracked,"},
		{files: "key", want: "key is a key or a secret"},
		{files: "pointer", want: "pointer is a Git LFS pointer"},
		{files: "untracked tracked", want: "[untracked: not committed]"},
		{files: "ignored untracked tracked", generated: "ignored untracked", want: "untracked tracked, as cloned. []"},
		{files: "ignored tracked", generated: "ignored tracked", want: "may be secrets"},
	} {
		checkout, paths := newCheckout(t)
		item := shipping.Item{Files: paths(c.files), Ignored: c.ignored, Generated: [][]string{paths(c.generated)}}
		selection, err := checkout.Select(t.Context(), item)
		got := "ships"
		for _, name := range item.Files {
			if !selection.LeftOut[name] {
				got += " " + filepath.Base(name)
			}
		}
		if selection.AsCloned {
			got += ", as cloned"
		}
		got += fmt.Sprint(". ", checkout.Uncommitted())
		if err != nil {
			got = err.Error()
		}
		Contains(t, got, c.want)
	}
}

func TestFilesThatAreOnlyRead(t *testing.T) {
	c, paths := newCheckout(t)
	Check(t, c.Read(t.Context(), paths("tracked ignored mine untracked absent")...))
	Equal(t, "uncommitted", fmt.Sprint(c.Uncommitted()), "[mine: not committed untracked: not committed]")

	for name, want := range map[string]int{"tracked": 0, "ignored": 1, "../go.work": 1} {
		c, paths := newCheckout(t)
		Check(t, c.ReadWorkspace(t.Context(), paths(name)[0]))
		Equal(t, "uncommitted with the workspace "+name, len(c.Uncommitted()), want)
	}
}

func TestFold(t *testing.T) {
	got := shipping.Fold([]string{"/p/a/b/1", "/p/a/2", "/p/c/3"}, []string{"/p/c/kept"})
	Equal(t, "the paths", fmt.Sprint(got), "[/p/a /p/c/3]")
}

package shipping_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config/shipping"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestStrays(t *testing.T) {
	c, paths := newCheckout(t)
	var got []string
	for _, stray := range Must(c.Strays(t.Context(), paths("tracked ignored untracked .gitkeep .git/config"))) {
		got = append(got, fmt.Sprint(stray.Name, stray.Neighbours))
	}
	Equal(t, "the strays", fmt.Sprint(got), "[/ignored[/tracked] /.git/config[]]")
}

func TestFilesThatASparseCheckoutLacks(t *testing.T) {
	_, paths := newCheckout(t)
	file := paths("tracked")[0]
	dir := filepath.Dir(file)
	cmd := Command(t, "git", "-C", dir, "update-index", "--skip-worktree", "tracked")
	cmd.Env = Environ(t)
	Output(t, cmd)
	Check(t, os.Remove(file))

	for taken, want := range map[string]string{"tracked": "[tracked: not checked out]", "other": "[]"} {
		c := shipping.Open(t.Context(), dir, Environ(t))
		Check(t, c.Expect(dir, func(name string, _ bool) bool { return name == taken }))
		Equal(t, "uncommitted if the build takes "+taken, fmt.Sprint(c.Uncommitted()), want)
	}
}

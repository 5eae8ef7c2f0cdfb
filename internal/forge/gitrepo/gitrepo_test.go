package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// remote is a bare repository, and a person's checkout of it.
type remote struct {
	t        *testing.T
	checkout string
	Options
}

func newRemote(t *testing.T) remote {
	r := remote{t: t, checkout: t.TempDir()}
	bare := t.TempDir()
	r.Options = Options{URL: "file://" + bare, Environ: Environ(t)}
	r.Policy = network.Policy{Log: progress.New(io.Discard, progress.Options{})}
	r.git("init", "-q", "--bare", "-b", "main", bare)
	r.git("-C", bare, "config", "uploadpack.allowFilter", "true")
	r.git("clone", "-q", r.URL, ".")
	return r
}

func (r remote) git(args ...string) string {
	cmd := Command(r.t, "git", args...)
	cmd.Dir = r.checkout
	cmd.Env = r.Environ
	return Output(r.t, cmd)
}

func (r remote) edit(files Files) {
	if r.git("ls-remote", "origin", "main") != "" {
		r.git("pull", "-q", "origin", "main")
	}
	Write(r.t, r.checkout, files)
	r.git("add", "-A")
	r.git("commit", "-q", "-m", "by hand")
	r.git("push", "-q", "origin", "HEAD:main")
}

func change(name, owner string, content []byte) []Change {
	release := version.Release{Version: owner, CommitTime: time.Unix(7, 0).UTC(), Generation: 3}
	return []Change{{Trailer: Trailer{Path: name, Owner: release}, Content: content}}
}

func (r remote) push(changes []Change) error {
	return r.Use(r.t.Context(), func(c *Clone) error { return c.Push(r.t.Context(), "Update", changes) })
}

func (r remote) look(look func(*Clone)) {
	Check(r.t, r.Use(r.t.Context(), func(c *Clone) error {
		look(c)
		return nil
	}))
}

func TestAFileBelongsToItsLastTrailer(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	const name = "a b/c (1) ü.rb"
	Check(t, r.push(change("first", "v0.1.0", []byte{})))
	r.edit(Files{name: "by hand", "other": "kept"})
	Check(t, r.push(change(name, "v1.0.0", []byte("same"))))
	second := change(name, "v1.1.0+b", []byte("same"))
	Check(t, r.push(second))
	r.edit(Files{name: "edited"})
	r.look(func(c *Clone) {
		Equal(t, "its owner", c.Last(name).Owner, second[0].Owner)
		Equal(t, "what that wrote", string(Must(c.Read(t.Context(), c.Last(name).Commit, name))), "same")
		Equal(t, "what it held first", string(Must(c.Original(t.Context(), name))), "by hand")
		Equal(t, "a new file held something", Must(c.Original(t.Context(), "first")) != nil, false)
		Equal(t, "an empty file exists", Must(c.Read(t.Context(), c.Tip, "first")) != nil, true)
		Equal(t, "another file", string(Must(c.Read(t.Context(), c.Tip, "other"))), "kept")
	})

	Check(t, r.push(change(name, "", nil)))
	Check(t, r.push(change(name, "v2.0.0", []byte("again"))))
	r.look(func(c *Clone) {
		Equal(t, "it held something after its removal", Must(c.Original(t.Context(), name)) != nil, false)
	})
}

// Each of these lines is in users' repositories for good.
func TestTheStoredFormOfATrailer(t *testing.T) {
	const want = "Viaduct-File: Formula/ctl.rb (release v1.2.0, time 7, generation 3)"
	Equal(t, "of a release", change("Formula/ctl.rb", "v1.2.0", nil)[0].line(), want)
	Equal(t, "of none", change("ctl.rb", "", nil)[0].line(), "Viaduct-File: ctl.rb (no release)")
}

func TestARacingCommitIsKept(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	attempts := 0
	Check(t, r.Use(t.Context(), func(c *Clone) error {
		attempts++
		if attempts < 3 {
			r.edit(Files{fmt.Sprint("theirs", attempts): ""})
		}
		return c.Push(t.Context(), "Update", change("ours", "v1.0.0", []byte("#!/bin/sh")))
	}))
	r.git("pull", "-q", "origin", "main")
	files := r.git("ls-files", "--format=%(objectmode) %(path)")
	Equal(t, "the files", files, "100755 ours\n100644 theirs1\n100644 theirs2\n")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	Check(t, os.Symlink("file", filepath.Join(r.checkout, "link")))
	r.edit(Files{"folder/file": "", "file": ""})
	r.git("push", "-q", "origin", "HEAD:refs/tags/v1")
	refuses := func(r remote, name, want string) {
		err := r.push(change(name, "v1.0.0", []byte("text")))
		Contains(t, fmt.Sprint(errors.Is(err, ErrRefused), err), "true", want)
	}
	refuses(r, "folder", "is a folder or a link")
	refuses(r, "link", "is a folder or a link")
	refuses(r, "file/below", "file is no folder")
	for branch, want := range map[string]string{"missing": "missing not found", "v1": "is no branch"} {
		other := r
		other.Branch = branch
		refuses(other, "new", want)
	}
	plain := r
	plain.URL = "http://git.example.test/tap"
	plain.Token = "secret"
	refuses(plain, "new", "in plain HTTP")
	plain.URL = "http://127.0.0.1:1/tap"
	plain.Token = "logged in\nsecret"
	refuses(plain, "new", "more than one line")

	r.git("-C", strings.TrimPrefix(r.URL, "file://"), "symbolic-ref", "HEAD", "refs/heads/master")
	refuses(r, "new", "its default branch does not exist")
}

func TestTheTokenGoesToItsOwnHostAlone(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.git("config", "--global", "credential.helper", "store")
	var passwords sync.Map
	serve := func(name, redirect string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if _, password, ok := req.BasicAuth(); ok {
				passwords.Store(name, password)
				http.Error(w, "no entry for "+password, http.StatusForbidden)
			} else if redirect != "" {
				http.Redirect(w, req, redirect+req.URL.RequestURI(), http.StatusFound)
			} else {
				w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	r.Token = `se$cr'e"t %s`
	for _, r.URL = range []string{serve("own", "") + "/tap", serve("moved", serve("other", "")) + "/tap"} {
		err := r.push(change("new", "v1.0.0", []byte("text")))
		Equal(t, "it is refused", errors.Is(err, ErrRefused), true)
		Lacks(t, err.Error(), r.Token)
	}
	Equal(t, "its own host got", fmt.Sprint(passwords.Load("own")), r.Token+"true")
	Equal(t, "another host got", fmt.Sprint(passwords.Load("other")), "<nil> false")
}

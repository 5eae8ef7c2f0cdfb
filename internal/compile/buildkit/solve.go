package buildkit

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	"github.com/tonistiigi/fsutil"
	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/platforms"
)

// Job says which target a build is for.
type Job struct {
	Component string
	Platform  platforms.Platform
}

// attempt holds the worker and the session of one attempt at a build.
type attempt struct {
	member  *member
	session []session.Attachable
	events  chan *client.SolveStatus // the client closes it
}

type solver func(context.Context, attempt) error

// solve runs one build on a worker, and reports the build's events to the log.
func (p *Pool) solve(ctx context.Context, job Job, secrets map[string][]byte, run solver) error {
	return p.do(ctx, job.Platform, func(ctx context.Context, m *member) error {
		w := newWatcher(p.log, job, secrets)
		w.say("on " + m.Address)
		a := attempt{
			member:  m,
			session: []session.Attachable{p.auth, secretsprovider.FromMap(secrets)},
			events:  make(chan *client.SolveStatus),
		}
		var group errgroup.Group
		group.Go(func() error { return run(ctx, a) })
		for event := range a.events {
			w.note(event)
		}
		if err := group.Wait(); err != nil {
			return w.failure(err)
		}
		return nil
	})
}

// folder returns the files of dir for a worker to read, without the given paths.
func folder(dir string, without ...string) (fsutil.FS, error) {
	files, err := fsutil.NewFS(dir)
	if err != nil {
		return nil, err
	}
	hidden := map[string]bool{}
	for _, name := range without {
		if rel, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(rel) && rel != "." {
			hidden[rel] = true
		}
	}
	return hidingFS{FS: files, hidden: hidden}, nil
}

// hidingFS hides paths by their exact names, because fsutil's patterns cannot express every file name.
type hidingFS struct {
	fsutil.FS
	hidden map[string]bool
}

func (h hidingFS) hides(name string) bool {
	for name = filepath.Clean(name); name != filepath.Dir(name); name = filepath.Dir(name) {
		if h.hidden[strings.TrimPrefix(name, string(filepath.Separator))] {
			return true
		}
	}
	return false
}

func (h hidingFS) Walk(ctx context.Context, target string, visit fs.WalkDirFunc) error {
	return h.FS.Walk(ctx, target, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case !h.hides(name):
			return visit(name, entry, err)
		case entry != nil && entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

func (h hidingFS) Open(name string) (io.ReadCloser, error) {
	if h.hides(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return h.FS.Open(name)
}

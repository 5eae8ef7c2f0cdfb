// Package disk writes files so that a crash or another process never sees half of one, and reads users' text.
package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".viaduct-tmp-"

// Pending is a file that appears under its name only when it is committed.
type Pending struct{ *os.File }

// Begin starts a file in dir, which must be on the file system of its final name.
func Begin(dir string) (Pending, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Pending{}, err
	}
	f, err := os.CreateTemp(dir, TempPrefix)
	return Pending{f}, err
}

// Commit gives the file its name, replacing what is there.
func (p Pending) Commit(path string) error {
	if err := errors.Join(p.Chmod(0o644), p.Close(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return os.Rename(p.Name(), path)
}

// Discard drops the file unless it was committed.
func (p Pending) Discard() {
	_ = p.Close()
	_ = os.Remove(p.Name())
}

// Write replaces path with all that r yields, or leaves it as it was.
func Write(path string, r io.Reader) error {
	f, err := Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := io.Copy(f, r); err != nil {
		return err
	}
	return f.Commit(path)
}

// TryWriting fails unless a file can be written and locked in dir. It leaves no file behind.
func TryWriting(ctx context.Context, dir string) error {
	f, err := Begin(dir)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.WriteString("probe\n"); err != nil {
		return err
	}
	unlock, err := Lock(ctx, f.Name(), nil)
	if err != nil {
		return err
	}
	unlock()
	return nil
}

// Lock takes an exclusive file lock, which the system releases if the process is killed. If the lock is busy, Lock
// calls waiting, which may be nil, and then waits.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	return take(ctx, lock, lock.TryLock, lock.TryLockContext, waiting)
}

// Share takes a shared file lock. Many callers of Share can hold it at once, and they exclude callers of Lock.
func Share(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	return take(ctx, lock, lock.TryRLock, lock.TryRLockContext, nil)
}

func take(ctx context.Context, lock *flock.Flock, try func() (bool, error),
	wait func(context.Context, time.Duration) (bool, error), waiting func(),
) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
		return nil, err
	}
	held, err := try()
	if err == nil && !held {
		if waiting != nil {
			waiting()
		}
		_, err = wait(ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

//go:build unix

package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// group is the process group of one command.
//
// A watcher process leads the group, and reads from a pipe that only this process can write to. However this process
// dies, the kernel closes the pipe, and the watcher then kills the group. The watcher starts first, so the command is
// never unwatched. The watcher is reaped last, so the group's ID cannot be reused by an unrelated process.
type group struct {
	id       int
	watcher  *exec.Cmd // nil on a system without a shell
	lifeline io.Closer // our end of the pipe
	daemons  bool      // the watcher also looks for processes that have left the group
	ended    sync.Once
}

func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// startGroup starts cmd in a new group. If daemons is set, children that leave the group are also killed when the group
// ends.
func startGroup(cmd *exec.Cmd, daemons bool) (*group, error) {
	var mark string
	if daemons {
		// The variable's name is unique, and not only its value, so that the commands of a nested run carry both marks.
		mark = "VIADUCT_COMMAND_" + rand.Text() + "=1"
		cmd.Env = append(cmd.Environ(), mark)
	}
	g, err := startWatcher(mark)
	if errors.Is(err, fs.ErrNotExist) {
		return startUnwatched(cmd)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the shell that watches over %s: %w", cmd.Path, err)
	}
	cmd.SysProcAttr.Pgid = g.id
	cmd.Cancel = func() error {
		_ = g.lifeline.Close()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // a program such as timeout makes a group of its own
		return cmd.Process.Kill()
	}
	if err := cmd.Start(); err != nil {
		g.end()
		return nil, err
	}
	return g, nil
}

func startWatcher(mark string) (*group, error) {
	watcher := exec.Command("/bin/sh", "-c", watcherScript) //nolint:noctx // it ends with its pipe
	watcher.Dir = "/"
	watcher.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Send the mark through the pipe. If it were an argument, the watcher would find itself in the process list.
	if _, err := fmt.Fprintln(lifeline, mark); err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	return &group{id: watcher.Process.Pid, watcher: watcher, lifeline: lifeline, daemons: mark != ""}, nil
}

// startUnwatched starts cmd without a watcher, on a system that has no shell, such as a distroless image.
func startUnwatched(cmd *exec.Cmd) (*group, error) {
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &group{id: cmd.Process.Pid}, nil
}

// end kills what is left of the group. A second call does nothing.
func (g *group) end() {
	g.ended.Do(func() {
		if g.watcher == nil {
			g.kill()
			return
		}
		// The search for daemons can hang on a process that is stuck in the kernel.
		const patience = 5 * time.Second
		timer := time.AfterFunc(patience, g.kill)
		defer timer.Stop()
		_ = g.lifeline.Close()
		if !g.daemons {
			g.kill() // quicker than waiting for a shell that may still be starting
		}
		_ = g.watcher.Wait() // it is killed with its group
		g.kill()             // in case the command has killed the watcher
	})
}

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

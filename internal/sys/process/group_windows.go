package process

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is the job object of one command. Windows kills a job's processes when its last handle is closed,
// and closes our handle however this process dies.
type group struct {
	job   windows.Handle
	ended sync.Once
}

// Ctrl-C reaches every process on the console by itself.
func killAsGroup(*exec.Cmd) {}

// startGroup starts cmd in a new job. Daemons cannot leave a job, so they need no search.
func startGroup(cmd *exec.Cmd, _ bool) (*group, error) {
	g, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("making a job object for %s: %w", cmd.Path, err)
	}
	cmd.Cancel = func() error {
		defer g.end()
		return cmd.Process.Kill()
	}
	if err := cmd.Start(); err != nil {
		g.end()
		return nil, err
	}
	// This is best effort: it fails for a command that has ended already.
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	})
	return g, nil
}

func newJob() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// The call takes an address as a number, so the limits must not be on a stack, which can move.
	var pinner runtime.Pinner
	pinner.Pin(&limits)
	defer pinner.Unpin()
	address, size := uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, address, size)
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	return &group{job: job}, nil
}

// end kills what is left of the job. A second call does nothing.
func (g *group) end() {
	g.ended.Do(func() { _ = windows.CloseHandle(g.job) })
}

//go:build unix && !linux

package process

import "syscall"

// dieWithParent does nothing: these systems always have a shell, so the watcher does the job.
func dieWithParent(*syscall.SysProcAttr) {}

//go:build unix && !linux

package process

import "syscall"

// These systems always have a shell.
func dieWithParent(*syscall.SysProcAttr) {}

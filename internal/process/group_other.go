//go:build !unix

package process

import "os/exec"

// On Windows, Ctrl-C reaches every process on the console by itself.
func killAsGroup(*exec.Cmd) {}

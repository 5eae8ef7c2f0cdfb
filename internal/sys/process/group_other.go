//go:build !unix && !windows

package process

import "os/exec"

// group is empty on a system that has neither process groups nor job objects.
type group struct{}

func killAsGroup(*exec.Cmd) {}

func startGroup(cmd *exec.Cmd, _ bool) (*group, error) { return &group{}, cmd.Start() }

func (*group) end() {}

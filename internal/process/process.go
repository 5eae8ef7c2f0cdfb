// Package process starts programs that stop, with all their children, when the run does.
package process

import (
	"context"
	"os/exec"
	"time"
)

// Command is exec.CommandContext for a program that may start others.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second // for a child that escaped, and still holds the output open
	killAsGroup(cmd)
	return cmd
}

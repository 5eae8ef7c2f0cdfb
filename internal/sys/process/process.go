// Package process starts programs that end, with all that they have started, no later than this process does.
// That holds after kill -9, too.
package process

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Cmd is an exec.Cmd whose children end when it has been waited for, when its context ends, or when this process dies.
type Cmd struct {
	*exec.Cmd
	group *group // set by Start
}

// Command returns a Cmd, as exec.CommandContext does.
func Command(ctx context.Context, name string, args ...string) *Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second // for a child that was left behind, and still holds the output open
	killAsGroup(cmd)
	return &Cmd{Cmd: cmd}
}

// Start starts the command. Wait must follow.
func (c *Cmd) Start() (err error) {
	c.group, err = startGroup(c.Cmd, false)
	return err
}

// Wait waits for the command, and then ends the children that it has left behind.
func (c *Cmd) Wait() error {
	if c.group != nil {
		defer c.group.end()
	}
	return c.Cmd.Wait()
}

// Run starts the command and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Output runs the command, and returns its standard output. As in os/exec, an ExitError holds its standard error.
func (c *Cmd) Output() ([]byte, error) {
	var stdout, stderr bytes.Buffer
	c.Stdout = &stdout
	if c.Stderr == nil {
		c.Stderr = &stderr
	}
	err := c.Run()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		failure.Stderr = stderr.Bytes()
	}
	return stdout.Bytes(), err
}

// CombinedOutput runs the command, and returns its standard output and standard error together.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return output.Bytes(), err
}

// Batch runs a user's commands, one after another. A server that one of them starts can serve the next.
// The zero value is ready for use, and must be closed.
type Batch struct{ groups []*group }

// Run runs a command. Only the exit code decides the result, even if a leftover child holds the output open.
func (b *Batch) Run(cmd *Cmd) error {
	started, err := startGroup(cmd.Cmd, true)
	if err != nil {
		return err
	}
	b.groups = append(b.groups, started)
	if err := cmd.Cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// Close ends all that the commands have left running, daemons included.
func (b *Batch) Close() {
	for _, g := range b.groups {
		g.end()
	}
	b.groups = nil
}

// RunAlone runs one user's command as a Batch does, and then kills all that the command left running.
func RunAlone(cmd *Cmd) error {
	var batch Batch
	defer batch.Close()
	return batch.Run(cmd)
}

// Indent indents a program's output, so that it can follow the first line of a message.
func Indent(output string) string { return strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n  ") }

// Getenv returns a variable of an environment. As for a process, the last setting wins.
func Getenv(environ []string, name string) (value string) {
	for _, setting := range environ {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

// NoShellHint is the advice to show when a user's command fails to start and its program name contains spaces.
const NoShellHint = `"run" is a list of arguments, which no shell reads; for a shell, write [sh, -c, "..."]`

// Program returns the program to start for a user's command that runs in dir. A relative path is resolved against dir,
// and a bare name is left for the PATH search.
func Program(dir, name string) string {
	if strings.ContainsAny(name, `/\`) && !filepath.IsAbs(name) {
		return filepath.Join(dir, name)
	}
	return name
}

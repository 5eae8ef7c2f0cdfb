package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Rendered ends the file name of a Place in the output of helm or kustomize.
const Rendered = " (rendered)"

// RunTool runs a program such as helm with the given standard input, and returns its output.
func RunTool(ctx context.Context, environ []string, stdin, tool string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := process.Command(ctx, tool, args...)
	cmd.Env = environ
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("reading this needs %s on the PATH; install it, or pipe in its output", tool)
	case err != nil:
		return nil, fmt.Errorf("%s failed: %s", tool, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return stdout.Bytes(), nil
}

// LocalPath starts a relative path with "./", so that a tool does not mistake the path for a flag or for a chart in a
// repository.
func LocalPath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return "." + string(filepath.Separator) + name
}

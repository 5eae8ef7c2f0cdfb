// Package smoke runs a program out of a built image, natively or under an emulator.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Test is one target's smoke test. It runs without root privileges, and so without a container: the program sees the
// host's files, but none of the host's environment variables.
type Test struct {
	config.Smoke
	record.Target
	Image   v1.Image
	Program string // empty for the image's entrypoint
}

// Run runs the test. It returns an error if the test fails, and an outcome if the test passes or is skipped.
func (t Test) Run(ctx context.Context, inspector *verify.Inspector) (record.Smoke, error) {
	if t.Platform.OS != "linux" {
		return record.Smoke{Target: t.Target, Note: "only Linux programs can be run"}, nil
	}
	qemu, err := emulator(t.Platform)
	if err != nil && t.Optional {
		return record.Smoke{Target: t.Target, Note: "there is no emulator"}, nil
	}
	if err != nil {
		return record.Smoke{}, err
	}
	root, err := os.MkdirTemp("", "viaduct-smoke-")
	if err != nil {
		return record.Smoke{}, err
	}
	defer os.RemoveAll(root)
	args, env, err := t.unpack(ctx, inspector, root)
	if err != nil {
		return record.Smoke{}, fmt.Errorf("unpacking it for the smoke test: %w", err)
	}
	outcome := record.Smoke{Target: t.Target, Ran: true, Note: "natively"}
	if qemu != "" {
		args = append([]string{qemu, "-L", root}, args...)
		outcome.Note = "under " + filepath.Base(qemu)
	}
	return outcome, t.run(ctx, root, append(args, t.Args...), env)
}

func (t Test) run(ctx context.Context, root string, args, env []string) error {
	limited, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	output := &tail{wanted: t.Expect}
	err := whileBusy(func() error {
		cmd := process.Command(limited, args[0], args[1:]...)
		cmd.Dir = root
		cmd.Env = append([]string{"HOME=" + root}, env...)
		cmd.Stdout, cmd.Stderr = output, output
		return process.RunAlone(cmd)
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("it did not finish within %s", t.Timeout)
	case err == nil && t.Expect != "" && !output.found:
		err = fmt.Errorf("its output does not hold %q", t.Expect)
	case err == nil:
		return nil
	}
	message := fmt.Sprintf("the smoke test failed: %v\n  %s", err, process.Indent(output.text))
	return errors.New(strings.TrimSpace(message))
}

// whileBusy retries start while it fails with ETXTBSY. A newly written program is busy if another goroutine has forked
// a child that inherited the open file and has not yet called exec.
func whileBusy(start func() error) error {
	err := start()
	for attempt := 1; errors.Is(err, syscall.ETXTBSY) && attempt < 100; attempt++ {
		time.Sleep(time.Duration(attempt) * time.Millisecond)
		err = start()
	}
	return err
}

// tail looks for a text in a stream of any length, and keeps the stream's end.
type tail struct {
	wanted, text string
	found        bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.text += string(p)
	t.found = t.found || strings.Contains(t.text, t.wanted)
	t.text = t.text[max(0, len(t.text)-4096-len(t.wanted)):]
	return len(p), nil
}

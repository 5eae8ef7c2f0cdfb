package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/process"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/rootfs"
	"github.com/viaduct-build/viaduct/internal/verify"
	"github.com/viaduct-build/viaduct/platforms"
)

// SmokeTest runs a program out of a built image. It needs no root, and so is
// no container: the program sees the host's files, but none of its environment.
type SmokeTest struct {
	config.Smoke
	record.Target
	Image   v1.Image
	Program string // empty for the image's entrypoint
}

var qemuNames = map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i386", "loong64": "loongarch64", "mipsle": "mipsel", "mips64le": "mips64el"}

// emulator returns the program that runs p's code here, or "" where the machine itself does.
func emulator(p platforms.Platform) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New(`smoke tests run on Linux alone; run them on such a host, or set "optional: true"`)
	}
	if p.Arch == runtime.GOARCH && p.Variant == "" {
		return "", nil
	}
	name := "qemu-" + cmp.Or(qemuNames[p.Arch], p.Arch)
	for _, candidate := range []string{name + "-static", name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if p.Arch == runtime.GOARCH { // most machines have the variant
		return "", nil
	}
	return "", fmt.Errorf("the smoke test for %s needs %s; install the package qemu-user-static, or set \"optional: true\"", p, name)
}

// CheckEmulator fails if this machine cannot run programs for p.
func CheckEmulator(p platforms.Platform) error {
	_, err := emulator(p)
	return err
}

// Run returns an error for a test that fails, and an outcome for one that passes or may be left out.
func (t SmokeTest) Run(ctx context.Context, inspector *verify.Inspector) (record.Smoke, error) {
	outcome := record.Smoke{Target: t.Target, Note: "only Linux programs can be run"}
	if t.Platform.OS != "linux" {
		return outcome, nil
	}
	qemu, err := emulator(t.Platform)
	if outcome.Note = "there is no emulator"; err != nil {
		if t.Optional {
			err = nil
		}
		return outcome, err
	}
	root, err := os.MkdirTemp("", "viaduct-smoke-")
	if err != nil {
		return outcome, err
	}
	defer os.RemoveAll(root)
	args, env, err := t.unpack(ctx, inspector, root)
	if err != nil {
		return outcome, fmt.Errorf("unpacking it for the smoke test: %w", err)
	}
	if outcome.Ran, outcome.Note = true, "natively"; qemu != "" {
		args, outcome.Note = append([]string{qemu, "-L", root}, args...), "under "+filepath.Base(qemu)
	}
	return outcome, t.run(ctx, root, append(args, t.Args...), env)
}

// unpack returns the command that starts the program from root.
func (t SmokeTest) unpack(ctx context.Context, inspector *verify.Inspector, root string) (args, env []string, err error) {
	file, err := t.Image.ConfigFile()
	if err != nil {
		return nil, nil, err
	}
	inside, err := inspector.Look(ctx, t.Image)
	if err != nil {
		return nil, nil, err
	}
	var needed []rootfs.File
	// A script brings its interpreter, and that its loader.
	for name := cmp.Or(t.Program, verify.Entrypoint(file.Config)); name != "" && len(needed) < 4; {
		f, found, err := inside.FindProgram(name, file.Config, t.Platform)
		if err != nil || !found || f.Code == nil {
			return nil, nil, cmp.Or(err, fmt.Errorf("the image has no program %s", name))
		}
		// By the name that it was asked for, which a program such as busybox goes by.
		start := []string{filepath.Join(root, f.Path)}
		if filepath.IsAbs(name) && (f.Code.Loader != "" || len(needed) > 0 || t.Program == "") {
			start[0] = filepath.Join(root, name)
		}
		if len(needed) > 0 && needed[len(needed)-1].Code.Format != rootfs.Script {
			dirs := inside.LibraryPath(file.Config)
			for i := range dirs {
				dirs[i] = filepath.Join(root, dirs[i])
			}
			start = append(start, "--library-path", strings.Join(dirs, ":"))
		}
		args, needed, name = append(start, args...), append(needed, f), f.Code.Loader
	}
	if len(needed) == 0 {
		return nil, nil, errors.New("the image has no entrypoint")
	}
	if len(needed) > 1 || t.Program == "" {
		needed = slices.Collect(inside.Files("/"))
	}
	return args, file.Config.Env, inside.Unpack(ctx, t.Image, needed, root)
}

func (t SmokeTest) run(ctx context.Context, root string, args, env []string) error {
	limited, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	var output tail
	var err error
	// A file that was just written is busy while another goroutine's child, not yet executed, holds it open.
	for attempt := 0; attempt == 0 || errors.Is(err, syscall.ETXTBSY) && attempt < 100; attempt++ {
		time.Sleep(time.Duration(attempt) * time.Millisecond)
		cmd := process.Command(limited, args[0], args[1:]...)
		output = tail{wanted: t.Expect}
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = root, append([]string{"HOME=" + root}, env...), &output, &output
		err = process.Verdict(cmd)
	}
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
	return errors.New(strings.TrimSpace(fmt.Sprintf("the smoke test failed: %v\n  %s", err, indent(output.text))))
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

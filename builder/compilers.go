package builder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// cTool is a program that cgo runs.
type cTool struct {
	variable string // the "go env" variable that names the program
	role     string
	probe    []string // arguments for a test run that writes no file
	isNeeded func(gotool.Package) bool
}

var cTools = []cTool{
	{
		variable: "CC",
		role:     "C compiler",
		probe:    []string{"-E", "-x", "c", os.DevNull},
		isNeeded: func(gotool.Package) bool { return true },
	},
	{
		variable: "CXX",
		role:     "C++ compiler",
		probe:    []string{"-E", "-x", "c++", os.DevNull},
		isNeeded: func(p gotool.Package) bool { return len(p.CXXFiles)+len(p.SwigCXXFiles) > 0 },
	},
	{
		variable: "PKG_CONFIG",
		role:     "pkg-config program",
		isNeeded: func(p gotool.Package) bool { return len(p.CgoPkgConfig) > 0 },
	},
}

// CheckCompilers fails if this machine lacks a program that cgo needs for a target that is compiled here.
func (w *Work) CheckCompilers(ctx context.Context) error {
	return w.eachHere(ctx, func(ctx context.Context, g *group) error {
		for _, tool := range cTools {
			if !g.program.Cgo || !slices.ContainsFunc(g.graph.Packages, tool.isNeeded) {
				continue
			}
			if err := g.checkTool(ctx, tool); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *group) checkTool(ctx context.Context, tool cTool) error {
	setting, err := g.tool.Setting(ctx, tool.variable)
	words := gotool.Split(setting)
	if err != nil || len(words) == 0 {
		return err
	}
	cure := fmt.Sprintf("install it, or name another as %s in this platform's environment", tool.variable)
	program, err := lookPath(words[0], g.tool.Environ)
	if err != nil {
		return fmt.Errorf("cgo needs the %s %q, which is not installed\n  %s", tool.role, words[0], cure)
	}
	if tool.probe == nil {
		return nil
	}
	// The program may be a wrapper, as in "ccache aarch64-linux-gnu-gcc".
	cmd := process.Command(ctx, program, slices.Concat(words[1:], tool.probe)...)
	cmd.Dir = g.tool.Dir
	cmd.Env = g.tool.Environ
	output, err := cmd.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	details := process.Indent(string(output) + cure)
	return fmt.Errorf("cgo needs the %s %q, which does not run: %w\n  %s", tool.role, setting, err, details)
}

// lookPath finds a program on the PATH in environ, which may differ from this process's PATH.
func lookPath(name string, environ []string) (string, error) {
	dirs := filepath.SplitList(process.Getenv(environ, "PATH"))
	if filepath.Base(name) != name || len(dirs) == 0 {
		return exec.LookPath(name)
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", errors.New("it is not on the PATH")
}

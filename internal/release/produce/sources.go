package produce

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// sourceCheck checks the source files of a plan's Go programs against the rules of package shipping, which decide which
// files a release may contain.
type sourceCheck struct {
	plan     *config.Plan
	log      *progress.Log
	problems config.Problems
	read     map[string]bool
	selected map[embedding][]string // the embedded files that must be left out of each package
}

type embedding struct {
	files   *builder.PackageFiles
	ignored shipping.Choice
}

// programIndex is a program's place among the targets that are compiled.
type programIndex struct{ target, program int }

// checkSources records each file that the programs read. It returns, for each program, the embedded files that must be
// left out.
func (w *Work) checkSources(ctx context.Context) (map[programIndex][]string, error) {
	c := sourceCheck{plan: w.plan, log: w.options.Log, read: map[string]bool{}, selected: map[embedding][]string{}}
	leftOut := map[programIndex][]string{}
	for i, t := range w.jobs {
		for j, p := range t.Programs {
			names, err := c.checkProgram(ctx, p, w.programs.Sources(i, j))
			if err != nil {
				return nil, err
			}
			if len(names) > 0 {
				leftOut[programIndex{target: i, program: j}] = names
			}
		}
	}
	if err := w.plan.Shipping.Read(ctx, slices.Collect(maps.Keys(c.read))...); err != nil {
		return nil, err
	}
	return leftOut, c.problems.Err(w.plan.File)
}

func (c *sourceCheck) checkProgram(
	ctx context.Context, p config.Program, s builder.Sources,
) (leftOut []string, _ error) {
	for _, name := range s.Modules {
		c.read[name] = true
	}
	for _, files := range s.Packages {
		key := embedding{files: files, ignored: p.Ignored}
		if _, done := c.selected[key]; !done {
			c.selected[key] = c.checkPackage(ctx, p, files)
		}
		leftOut = append(leftOut, c.selected[key]...)
	}
	if s.Workspace == "" {
		return leftOut, nil
	}
	return leftOut, c.plan.Shipping.ReadWorkspace(ctx, s.Workspace)
}

func (c *sourceCheck) checkPackage(
	ctx context.Context, p config.Program, files *builder.PackageFiles,
) (leftOut []string) {
	for _, name := range files.Code {
		c.read[name] = true
	}
	if err := c.plan.Shipping.Expect(files.Dir, files.WouldHold); err != nil {
		c.problems.Add(p.At, "%v", err)
	}
	for _, pattern := range slices.Sorted(maps.Keys(files.Embedded)) {
		selection, err := c.plan.Shipping.Select(ctx, shipping.Item{
			Name:    fmt.Sprintf("the pattern %s of go:embed in %s", pattern, files.ImportPath),
			Files:   files.Embedded[pattern],
			Ignored: p.Ignored,
			Cure:    `embed less, or say "ignored: ship" under "go"`,
		})
		if err != nil && c.plan.AwaitsBefore {
			c.log.Warn(`"before" has yet to run, and until then %v`, err)
		} else if err != nil {
			c.problems.Add(p.At, "%v", err)
		}
		for _, warning := range selection.Warnings {
			c.log.Warn("%s", warning)
		}
		leftOut = slices.AppendSeq(leftOut, maps.Keys(selection.LeftOut))
	}
	return leftOut
}

// withoutFiles returns the flag that hides files from the go command.
func (w *Work) withoutFiles(p config.Program, names []string) (flag string, err error) {
	if slices.ContainsFunc(p.Flags, func(flag string) bool { return strings.Contains(flag, "-overlay") }) {
		const cure = "move the file, or narrow the go:embed pattern"
		return "", fmt.Errorf("%s would be embedded, and cannot be hidden while -overlay is set; %s", names[0], cure)
	}
	overlay := struct{ Replace map[string]string }{Replace: map[string]string{}}
	for _, name := range names {
		overlay.Replace[name] = ""
	}
	digest, _, err := w.options.Cache.PutBlob(func(out io.Writer) error { return json.NewEncoder(out).Encode(overlay) })
	if err != nil {
		return "", err
	}
	file, err := filepath.Abs(w.options.Cache.BlobPath(digest))
	return "-overlay=" + file, err
}

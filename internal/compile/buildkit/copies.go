package buildkit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
	"github.com/tonistiigi/fsutil"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/platforms"
)

// Copies returns the files that the target's stages take from the context, except those that .dockerignore and d.Hidden
// exclude. It returns nothing if the Dockerfile has an error, which Reads reports.
func Copies(d worker.Dockerfile, target platforms.Platform) ([]worker.Copy, error) {
	sources := contextSources(d, target)
	if len(sources) == 0 {
		return nil, nil
	}
	files, err := folder(d.Context, d.Hidden...)
	if err != nil {
		return nil, err
	}
	ignored, err := readDockerignore(d)
	if err != nil {
		return nil, err
	}
	files, err = fsutil.NewFilterFS(files, &fsutil.FilterOpt{ExcludePatterns: ignored})
	if err != nil {
		return nil, err
	}
	var copies []worker.Copy
	for _, source := range sources {
		source.Files, err = source.filesIn(files, d.Context)
		if err != nil {
			return nil, err
		}
		source.Takes, err = source.matcher(ignored)
		if err != nil {
			return nil, err
		}
		copies = append(copies, source.Copy)
	}
	return copies, nil
}

// readDockerignore returns the ignore patterns. As in BuildKit, <Dockerfile>.dockerignore takes precedence over the
// context's .dockerignore.
func readDockerignore(d worker.Dockerfile) ([]string, error) {
	content, err := os.ReadFile(d.File + ".dockerignore")
	if errors.Is(err, fs.ErrNotExist) {
		content, err = os.ReadFile(filepath.Join(d.Context, ".dockerignore"))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return ignorefile.ReadAll(bytes.NewReader(content))
}

// contextSource is a Copy whose files are not known yet.
type contextSource struct {
	worker.Copy
	excluded []string // the patterns of --exclude, relative to each folder that the source matches
}

func (s contextSource) filter() *fsutil.FilterOpt {
	pattern := strings.TrimPrefix(path.Join("/", s.Source), "/")
	filter := &fsutil.FilterOpt{}
	if pattern != "" {
		filter.FollowPaths = []string{pattern}
		filter.IncludePatterns = []string{pattern}
	}
	for _, excluded := range s.excluded {
		rest, isException := strings.CutPrefix(excluded, "!")
		excluded = path.Join(pattern, rest)
		if isException {
			excluded = "!" + excluded
		}
		filter.ExcludePatterns = append(filter.ExcludePatterns, excluded)
	}
	return filter
}

// matcher returns Copy.Takes, given the patterns of .dockerignore.
func (s contextSource) matcher(ignored []string) (func(name string, isDir bool) bool, error) {
	filter := s.filter()
	included, includedErr := patternmatcher.New(filter.IncludePatterns)
	excluded, excludedErr := patternmatcher.New(slices.Concat(ignored, filter.ExcludePatterns))
	return func(name string, _ bool) bool {
		isIncluded, _ := included.MatchesOrParentMatches(name) // the build reports a bad pattern
		isExcluded, _ := excluded.MatchesOrParentMatches(name)
		return (isIncluded || len(filter.IncludePatterns) == 0) && !isExcluded
	}, errors.Join(includedErr, excludedErr)
}

func (s contextSource) filesIn(all fsutil.FS, dir string) (files []string, err error) {
	view, err := fsutil.NewFilterFS(all, s.filter())
	if err != nil {
		return nil, err
	}
	err = view.Walk(context.Background(), "", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, filepath.Join(dir, name))
		}
		return err
	})
	return files, err
}

func contextSources(d worker.Dockerfile, target platforms.Platform) (sources []contextSource) {
	w, last, err := walkStages(d, target)
	if err != nil {
		return nil
	}
	if w == nil { // a custom frontend may take any file, so assume the whole context
		return []contextSource{{Copy: worker.Copy{Source: ".", Line: 1, Ships: true}}}
	}
	ships := map[int]bool{}
	for i := last; i >= 0; i = w.parentOf(i) {
		ships[i] = true
	}
	variables := map[int][]string{} // each stage's variables after its last command
	for _, i := range slices.Sorted(maps.Keys(w.seen)) {
		stage := stageReader{walk: w, given: d.Args, ships: ships[i], variables: slices.Clone(variables[w.parentOf(i)])}
		for _, command := range slices.Concat(w.triggersOf(w.parentOf(i)), w.stages[i].Commands) {
			sources = append(sources, stage.read(command)...)
		}
		variables[i] = stage.variables
	}
	return sources
}

// parentOf returns the stage that a stage starts from, or -1 for an image.
func (w *stageWalk) parentOf(i int) int { return w.find(w.expand(w.stages[i].BaseName), i) }

// triggersOf returns the commands of a stage's ONBUILD lines, which run in each stage that starts from it.
func (w *stageWalk) triggersOf(i int) (commands []instructions.Command) {
	if i < 0 {
		return nil
	}
	for _, command := range w.stages[i].Commands {
		onbuild, isOnbuild := command.(*instructions.OnbuildCommand)
		if !isOnbuild {
			continue
		}
		linesAbove := strings.Repeat("\n", onbuild.Location()[0].Start.Line-1) // so that it keeps its line number
		parsed, err := parser.Parse(strings.NewReader(linesAbove + onbuild.Expression))
		if err != nil {
			continue // the build reports it
		}
		if trigger, err := instructions.ParseCommand(parsed.AST.Children[0]); err == nil {
			commands = append(commands, trigger)
		}
	}
	return commands
}

// stageReader follows the commands of one stage.
type stageReader struct {
	walk      *stageWalk
	given     map[string]string
	ships     bool
	variables []string
}

func (r *stageReader) expand(word string) string {
	value, _, _ := r.walk.lex.ProcessWord(word, shell.EnvsFromSlice(r.variables)) // the build reports a bad one
	return strings.ReplaceAll(value, unknown, "*")
}

// read returns what a command takes from the context.
func (r *stageReader) read(command instructions.Command) (sources []contextSource) {
	add := func(names, excluded []string, ships bool) {
		for _, name := range names {
			name = r.expand(name)
			if !strings.Contains(name, "://") && !strings.HasPrefix(name, "git@") {
				c := worker.Copy{Source: name, Line: command.Location()[0].Start.Line, Ships: ships}
				sources = append(sources, contextSource{Copy: c, excluded: excluded})
			}
		}
	}
	switch command := command.(type) {
	case *instructions.ArgCommand:
		for _, arg := range command.Args {
			r.variables = append(r.variables, arg.Key+"="+r.valueOf(arg))
		}
	case *instructions.EnvCommand:
		for _, pair := range command.Env {
			r.variables = append(r.variables, pair.Key+"="+r.expand(pair.Value))
		}
	case *instructions.AddCommand:
		add(command.SourcePaths, command.ExcludePatterns, r.ships)
	case *instructions.CopyCommand:
		if command.From == "" {
			add(command.SourcePaths, command.ExcludePatterns, r.ships)
		}
	case *instructions.RunCommand:
		// A mount's options are parsed only once they are expanded.
		_ = command.Expand(func(word string) (string, error) { return r.expand(word), nil })
		for _, mount := range instructions.GetMounts(command) {
			if mount.Type == instructions.MountTypeBind && mount.From == "" {
				add([]string{mount.Source}, nil, false)
			}
		}
	}
	return sources
}

func (r *stageReader) valueOf(arg instructions.KeyValuePairOptional) string {
	if value, isGiven := r.given[arg.Key]; isGiven {
		return value
	}
	if arg.Value != nil {
		return r.expand(*arg.Value)
	}
	return r.walk.expand("${" + arg.Key + "}")
}

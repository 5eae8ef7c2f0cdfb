package buildkit

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/viaduct-build/viaduct/internal/compile/dockerfile"
	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/platforms"
)

// unknown is a placeholder for the worker's platform, which is not known until a worker is chosen.
const unknown = "\x00worker"

// Reads returns the images that the target's stages pull, as BuildKit's own parser sees them.
func Reads(d worker.Dockerfile, target platforms.Platform) ([]worker.Read, error) {
	w, _, err := walkStages(d, target)
	if w == nil {
		return nil, err
	}
	return w.reads, err
}

// walkStages visits the stage that is built, and the stages that it depends on. w is nil if the Dockerfile is written
// for a custom frontend and cannot be parsed.
func walkStages(d worker.Dockerfile, target platforms.Platform) (w *stageWalk, last int, err error) {
	source, err := os.ReadFile(d.File)
	if err != nil {
		return nil, 0, err
	}
	file, problem := dockerfile.ParseSyntax(source)
	if problem != nil {
		if _, _, _, custom := parser.DetectSyntax(source); custom {
			return nil, 0, nil // the built image is still checked
		}
		return nil, 0, &worker.DockerfileError{Line: problem.Line, Message: problem.Text}
	}
	if len(file.Stages) == 0 {
		return nil, 0, &worker.DockerfileError{Line: 1, Message: "there is no FROM line"}
	}
	w = &stageWalk{stages: file.Stages, lex: file.Lex, target: target, seen: map[int]bool{}}
	w.declare(file.GlobalArgs, d.Args)
	last, err = w.lastStage(d.Target)
	if err != nil {
		return nil, 0, err
	}
	return w, last, w.visit(last)
}

type stageWalk struct {
	stages []instructions.Stage
	lex    *shell.Lex
	args   []string
	target platforms.Platform
	seen   map[int]bool
	reads  []worker.Read
}

func (w *stageWalk) declare(declared []instructions.ArgCommand, given map[string]string) {
	w.args = []string{
		"TARGETPLATFORM=" + w.target.String(),
		"TARGETOS=" + w.target.OS,
		"TARGETOSVERSION=" + w.target.OSVersion,
		"TARGETARCH=" + w.target.Arch,
		"TARGETVARIANT=" + w.target.Variant,
	}
	for _, name := range []string{"BUILDPLATFORM", "BUILDOS", "BUILDARCH", "BUILDVARIANT"} {
		w.args = append(w.args, name+"="+unknown)
	}
	for _, command := range declared {
		for _, arg := range command.Args {
			if value, ok := given[arg.Key]; ok {
				w.args = append(w.args, arg.Key+"="+value)
			} else if arg.Value != nil {
				w.args = append(w.args, arg.Key+"="+w.expand(*arg.Value))
			}
		}
	}
}

// expand substitutes the build arguments in word. It returns unknown for a bad substitution, which the build reports.
func (w *stageWalk) expand(word string) string {
	value, _, err := w.lex.ProcessWord(word, shell.EnvsFromSlice(w.args))
	if err != nil {
		return unknown
	}
	return value
}

func (w *stageWalk) find(name string, before int) int {
	return slices.IndexFunc(w.stages[:before], func(s instructions.Stage) bool {
		return s.Name != "" && strings.EqualFold(s.Name, name)
	})
}

// lastStage returns the stage that is built: the one named, or else the file's last.
func (w *stageWalk) lastStage(name string) (int, error) {
	if name == "" {
		return len(w.stages) - 1, nil
	}
	if i := w.find(name, len(w.stages)); i >= 0 {
		return i, nil
	}
	var names []string
	for _, s := range w.stages {
		names = append(names, s.Name)
	}
	message := fmt.Sprintf("there is no stage %q%s", name, suggest.Hint(name, names))
	return 0, &worker.DockerfileError{Line: 1, Message: message}
}

func (w *stageWalk) visit(i int) error {
	if w.seen[i] {
		return nil
	}
	w.seen[i] = true
	stage := w.stages[i]
	base := worker.Read{Name: w.expand(stage.BaseName), Line: stage.Location[0].Start.Line, Platform: w.target}
	if flag := w.expand(stage.Platform); flag != "" {
		base.Platform, _ = platforms.Parse(flag)
	}
	if base.Name == "" {
		message := fmt.Sprintf(`FROM %s is empty; give its ARG a default, or a value under "args"`, stage.BaseName)
		return &worker.DockerfileError{Line: base.Line, Message: message}
	}
	if err := w.follow(base, w.find(base.Name, i)); err != nil {
		return err
	}
	for _, command := range stage.Commands {
		for _, name := range sourcesOf(command) {
			read := worker.Read{Name: w.expand(name), Line: command.Location()[0].Start.Line}
			if err := w.follow(read, w.findSource(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// sourcesOf returns the stages and images that a command takes files from.
func sourcesOf(command instructions.Command) []string {
	var sources []string
	switch command := command.(type) {
	case *instructions.CopyCommand:
		sources = append(sources, command.From)
	case *instructions.RunCommand:
		for _, mount := range instructions.GetMounts(command) {
			sources = append(sources, mount.From)
		}
	}
	return slices.DeleteFunc(sources, func(name string) bool { return name == "" })
}

// findSource returns the stage with a name or a number, or -1 for an image.
func (w *stageWalk) findSource(name string) int {
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(w.stages) {
		return n
	}
	return w.find(name, len(w.stages))
}

func (w *stageWalk) follow(read worker.Read, stage int) error {
	if stage >= 0 {
		return w.visit(stage)
	}
	if read.Name != "scratch" && !strings.Contains(read.Name, unknown) {
		w.reads = append(w.reads, read)
	}
	return nil
}

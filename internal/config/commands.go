package config

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
)

// Command is one of the user's commands.
type Command struct {
	Run     []string
	Shown   string // for messages. Templates are not expanded, since their values may be secrets
	Timeout time.Duration
}

// fileMark stands for .File until the file exists. No argument can hold these bytes.
const fileMark = "\x00\x01\x00"

// On returns the program and its arguments, with the path of the file that it works on.
func (c Command) On(file string) (run []string) {
	for _, word := range c.Run {
		run = append(run, strings.ReplaceAll(word, fileMark, file))
	}
	return run
}

func (s scope) command(keys command) Command {
	if len(keys.Run) == 0 {
		s.problem(keys.At, `a command needs "run": a program and its arguments`)
	}
	c := Command{Run: s.list(keys.Run), Timeout: s.duration(keys.Timeout.or("10m", keys.At))}
	for _, word := range keys.Run {
		c.Shown = strings.TrimSpace(c.Shown + " " + word.Value)
	}
	return c
}

// after returns the commands of "go.after".
func (s scope) after(items []command) (commands []Command) {
	s.file = fileMark
	for _, keys := range items {
		c := s.command(keys)
		if len(c.Run) > 0 && !strings.Contains(strings.Join(c.Run, " "), fileMark) {
			s.problem(keys.At, `this command must get the program that it changes, as the argument "{{.File}}"`)
		}
		commands = append(commands, c)
	}
	return commands
}

// planDerived adds the files of "derive". It must run after the target's other outputs are planned.
func (t *plannedTarget) planDerived() {
	planned := slices.Clone(t.Outputs)
	for _, keys := range t.settings.Derive {
		if !keys.Name.set() {
			t.problem(keys.At, `a derived file needs a "name"`)
			continue
		}
		for _, from := range t.derivedFrom(keys, planned) {
			s := t.scope
			s.file = path.Base(from.Name)
			s.program = from.program
			name, ok := s.expand(keys.Name)
			owner := ownerAt(t.name+"'s "+from.Name+" for "+t.platform.AnyOSVersion().String(), keys.At)
			if !ok || !t.taken.takeChosenFile(strings.TrimSpace(name), owner, keys.Name.At) {
				continue
			}
			output := &Output{File: t.file(strings.TrimSpace(name), record.KindResult), From: from}
			if t.isSelected {
				s.file = fileMark
				output.Command = s.command(command{At: keys.At, Run: keys.Run, Timeout: keys.Timeout})
			}
			t.Outputs = append(t.Outputs, output)
		}
	}
}

// derivedFrom returns the outputs that a command reads. A program need not be published itself.
func (t *plannedTarget) derivedFrom(keys deriveSettings, planned []*Output) (inputs []*Output) {
	kind := record.Kind(keys.Of.Value)
	kinds := []record.Kind{record.KindBinary, record.KindBundle, record.KindPackage, record.KindArchive}
	if !slices.Contains(kinds, kind) {
		t.problem(keys.Of.or("", keys.At).At, `"of" is binary, bundle, package or archive, not %.40q`, kind)
		return nil
	}
	for _, output := range planned {
		if output.Kind == kind {
			inputs = append(inputs, output)
		}
	}
	if kind == record.KindBinary && len(inputs) == 0 {
		for i := range t.Programs {
			inputs = append(inputs, t.binary(i))
		}
	}
	isShared := t.platform.OSVersion != "" // another Windows version may have the file
	if len(inputs) == 0 && !isShared && (kind != record.KindPackage || t.platform.OS == "linux") {
		const lacks = `%s has no %s of its own to derive a file from; add it to "outputs"`
		t.problem(keys.Of.At, lacks, t.Target.Target, kind)
	}
	return inputs
}

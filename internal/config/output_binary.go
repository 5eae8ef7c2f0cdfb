package config

import (
	"io"
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// binaryOutput returns the kind that publishes each program as a file of its own.
func binaryOutput() outputKind { return outputKind{name: "binary", plan: planBinaries} }

func planBinaries(t *plannedTarget) {
	key := t.settings.Binary.Name
	for i, program := range t.Programs {
		output := t.binary(i)
		owner := t.name + " (" + program.Path + ")"
		take, at := t.taken.takeFile, program.At
		if key.set() {
			owner += " for " + output.Platform.String()
			take, at = t.taken.takeChosenFile, key.At
		}
		// All Windows versions share one binary. The first version's target publishes it.
		if !take(output.Name, owner, at) {
			continue
		}
		t.Outputs = append(t.Outputs, output)
		if program.HasHeader {
			header := headerOf(output, i, program)
			take(header.Name, owner, at)
			t.Outputs = append(t.Outputs, header)
		}
	}
}

// binary returns one of the target's programs as a file.
func (t *plannedTarget) binary(i int) *Output {
	program := t.Programs[i]
	os, arch := t.platform.OS, t.platform.Arch+t.platform.Variant
	name := path.Base(program.Path)
	stem := strings.TrimSuffix(name, program.Suffix)
	file := t.file(path.Join(os, arch, name), record.KindBinary)
	file.PageName = record.BinaryPageName(stem, os, arch) + name[len(stem):]
	if key := t.settings.Binary.Name; key.set() {
		s := t.scope
		s.program = stem
		file = t.file(withExtension(strings.TrimSpace(s.text(key)), program.Suffix), record.KindBinary)
	}
	content := func(Materials) (Content, error) { return Content{Program: i}, nil }
	output := &Output{File: file, Make: content, program: stem}
	if program.HasHeader {
		output.library = name
	}
	return output
}

// headerOf returns the C header that lies beside a library.
func headerOf(library *Output, i int, program Program) *Output {
	file := library.File
	file.Kind = record.KindHeader
	file.Name = program.HeaderName(file.Name)
	file.PageName = program.HeaderName(file.PageName)
	content := func(m Materials) (Content, error) {
		write := func(w io.Writer) error {
			_, err := w.Write(m.Binaries[i].Header)
			return err
		}
		return Content{Write: write}, nil
	}
	return &Output{File: file, Make: content}
}

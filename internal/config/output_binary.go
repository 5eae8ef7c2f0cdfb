package config

import (
	"path"

	"github.com/viaduct-build/viaduct/internal/record"
)

// binaryOutput returns the kind that publishes each program as a file of its own.
func binaryOutput() outputKind { return outputKind{name: "binary", plan: planBinaries} }

func planBinaries(t *plannedTarget) {
	os, arch := t.platform.OS, t.platform.Arch+t.platform.Variant
	for i, program := range t.Programs {
		name := path.Base(program.Path)
		file := record.File{
			Name:      path.Join(os, arch, name),
			PageName:  record.BinaryPageName(name, os, arch),
			Kind:      record.KindBinary,
			Component: t.name,
			Platform:  t.platform.AnyOSVersion(),
		}
		// All Windows versions share one binary. The first version's target publishes it.
		if t.taken.takeFile(file.Name, t.name+" ("+program.Path+")", program.At) {
			content := func(Materials) (Content, error) { return Content{Program: i}, nil }
			t.Outputs = append(t.Outputs, &Output{File: file, Make: content})
		}
	}
}

package config

import (
	"errors"
	"fmt"
	"io"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// ForeignCure ends the error about an executable for another platform.
const ForeignCure = `give each platform its own file, as with {{.Arch}}, or add "foreign: true" to the item to ship it`

// shipped identifies a file of the project by the item that names it and by its destination.
type shipped struct {
	src, dst string
	item     Position
}

// checkForeign refuses executables that are built for another platform than the scope's, unless the item allows them.
// It returns the image labels that declare the allowed executables.
func (s scope) checkForeign(files []manifest.File, src string, at Position, allowed bool) map[string]string {
	labels := map[string]string{}
	var first string
	for _, f := range files {
		code, err := s.project.codeOf(f, shipped{src: src, dst: f.Path, item: at})
		if err != nil {
			s.project.fileProblem(at, "%v", err)
			return nil
		}
		if !code.IsForeign(s.platform) {
			continue
		}
		labels[record.LabelForeign+f.Path] = code.String()
		if first == "" {
			first = fmt.Sprintf("%s, from %s, is %s code", f.Path, src, code)
		}
	}
	if allowed || len(labels) == 0 {
		return labels
	}
	if len(labels) > 1 {
		first += fmt.Sprintf(", and %d more of its files are foreign", len(labels)-1)
	}
	// The file may be left over from a build for another platform, and "before" may still replace it.
	s.project.fileProblem(at, "%s for %s: %s\n  %s", s.name, s.platform, first, ForeignCure)
	return nil
}

// codeOf returns the kind of machine code in a file, or the zero Code if there is none. It reads each file once,
// however many platforms ship it.
func (p *Project) codeOf(f manifest.File, key shipped) (platforms.Code, error) {
	if !f.Mode.IsRegular() || f.Open == nil {
		return platforms.Code{}, nil
	}
	if code, ok := p.codes[key]; ok {
		return code, nil
	}
	content, err := f.Open()
	if err != nil {
		return platforms.Code{}, err
	}
	defer content.Close()
	head := make([]byte, min(f.Size, platforms.HeaderSize))
	n, err := io.ReadFull(content, head)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return platforms.Code{}, fmt.Errorf("reading %s: %w", key.src, err)
	}
	code, _ := platforms.Identify(head[:n])
	p.codes[key] = code
	return code, nil
}

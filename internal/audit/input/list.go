package input

import (
	"bytes"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

func startsWithReference(data []byte) bool {
	for line := range bytes.Lines(data) {
		if first := source.Words(string(line[:min(len(line), 1000)])); len(first) > 0 {
			return !strings.HasSuffix(first[0], ":") && !strings.ContainsAny(first[0][:1], "-{[%")
		}
	}
	return false
}

func (r *reader) list(name string, data []byte) {
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		for _, image := range source.Words(line) {
			r.reference(name, n, image)
		}
	}
}

func (r *reader) reference(file string, line int, image string) {
	if _, err := registry.ParseReference(image, ""); err != nil {
		r.Fail(file, line, "%.200v", err)
		return
	}
	r.Inventory.Add(inventory.BareImage(image, "", source.Place{File: file, Line: line}))
}

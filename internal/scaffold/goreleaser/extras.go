package goreleaser

import (
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
)

// extraFiles lists an image's "extra_files". GoReleaser shows a Dockerfile no other file of the project, and the other
// files may be secret.
type extraFiles []string

// cover reports whether src is an extra file, or lies below one.
func (extras extraFiles) cover(src string) bool {
	return slices.ContainsFunc(extras, func(extra string) bool {
		extra = path.Clean(extra)
		return extra == "." || strings.HasPrefix(src+"/", extra+"/")
	})
}

// within narrows the copy of a folder or pattern to one copy for each extra file that it matches.
func (extras extraFiles) within(wide draft.File) (files []draft.File) {
	for _, extra := range extras {
		one := wide
		one.Src = path.Clean(extra)
		matches, _ := path.Match(wide.Src, one.Src) // a bad pattern matches nothing
		if rest, isBelow := strings.CutPrefix(one.Src, wide.Src+"/"); isBelow {
			one.Dst = path.Join(wide.Dst, rest)
		} else if !matches {
			continue
		}
		files = append(files, one)
	}
	return files
}

func (extras extraFiles) narrow(files []draft.File) (narrowed []draft.File) {
	for _, f := range files {
		if f.From != "" || extras.cover(f.Src) {
			narrowed = append(narrowed, f)
		} else {
			narrowed = append(narrowed, extras.within(f)...)
		}
	}
	return narrowed
}

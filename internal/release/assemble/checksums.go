package assemble

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// checksums returns a .sha256 for each file that has none yet, and SHA256SUMS for them all.
// Where a page gives files other names, it gets a list of its own.
func checksums(files []record.File, newline, forPage bool) (sums []made) {
	ending := ""
	if newline {
		ending = "\n"
	}
	has := map[string]bool{}
	for _, f := range files {
		has[f.Name] = true
	}
	var inStore, onPage strings.Builder
	for _, f := range slices.SortedFunc(slices.Values(files), record.CompareFiles) {
		if !f.IsListed() {
			continue
		}
		fmt.Fprintf(&inStore, "%s  %s\n", f.SHA256, f.Name)
		fmt.Fprintf(&onPage, "%s  %s\n", f.SHA256, f.PageName)
		sum := record.File{Name: f.Name + record.ChecksumSuffix, Kind: f.Kind, Component: f.Component, Checksum: true}
		if !has[sum.Name] {
			sums = append(sums, newFile(sum, []byte(f.SHA256+ending)))
		}
	}
	list := record.TopFile(record.ChecksumsName, record.KindChecksums)
	if forPage && onPage.String() != inStore.String() {
		pageList := list
		pageList.Name = path.Join(record.PageDir, list.Name)
		sums = append(sums, newFile(pageList, []byte(onPage.String())))
		list.PageName = ""
	}
	if inStore.Len() > 0 {
		sums = append(sums, newFile(list, []byte(inStore.String())))
	}
	return sums
}

// endsInNewline tells how a release's .sha256 files were written.
func endsInNewline(release *record.Release) bool {
	const withoutOne = 64
	return !slices.ContainsFunc(release.Files, func(f record.File) bool { return f.Checksum && f.Size == withoutOne })
}

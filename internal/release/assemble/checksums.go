package assemble

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// checksumStyle says how a release's checksums are written.
type checksumStyle struct {
	list    string // the name of the file that has them all
	newline bool   // ends each .sha256
}

// checksums returns a .sha256 for each file that has none yet, and a list for them all.
// Where a page gives files other names, it gets a list of its own.
func checksums(files []record.File, style checksumStyle, forPage bool) (sums []made) {
	ending := ""
	if style.newline {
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
	list := record.NamedFile(style.list, record.KindChecksums)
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

// styleOf tells how a release's checksums were written.
func styleOf(release *record.Release) checksumStyle {
	const withoutNewline = 64
	style := checksumStyle{list: record.ChecksumsName, newline: true}
	for _, f := range release.Files {
		if f.IsStoresChecksums() {
			style.list = f.Name
		}
		if f.Checksum && f.Size == withoutNewline {
			style.newline = false
		}
	}
	return style
}

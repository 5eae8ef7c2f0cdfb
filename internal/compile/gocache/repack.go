package gocache

import (
	"cmp"
	"slices"

	"github.com/viaduct-build/viaduct/builder"
)

const (
	packSize  = 64 << 20 // before compression. Several can move at once, and one that fails loses little
	mostSmall = 3        // packs of under half that, for each origin of a build
)

func bytesOf(entries []entry) (sum int64) {
	for _, e := range entries {
		sum += e.Size
	}
	return sum
}

// toWrite returns the packs that a build is to add for one origin: what it used and no pack holds,
// and what is worth keeping of the packs that are stale or too many. It can pack only what it has.
func (x *index) toWrite(build string, origin builder.Origin, used []entry, has func(entry) bool) []pack {
	held := map[hash]bool{}
	for _, p := range x.Packs {
		for _, e := range p.Entries {
			held[e.Action] = true
		}
	}
	entries := slices.DeleteFunc(slices.Clone(used), func(e entry) bool { return held[e.Action] })
	var small [][]entry
	for i, p := range x.live() {
		lacksOne := slices.ContainsFunc(p.Entries, func(e entry) bool { return !has(e) })
		if p.Build != build || p.Origin != origin || lacksOne {
			continue
		}
		switch alive, all := bytesOf(p.Entries), bytesOf(x.Packs[i].Entries); {
		case 3*alive < 2*all:
			entries = append(entries, p.Entries...)
		case all < packSize/2:
			small = append(small, p.Entries)
		}
	}
	if len(entries) > 0 && len(small) >= mostSmall {
		// The largest stays, or each merge would send it again.
		slices.SortFunc(small, func(a, b []entry) int { return cmp.Compare(bytesOf(b), bytesOf(a)) })
		entries = append(entries, slices.Concat(small[1:]...)...)
	}
	var packs []pack
	for _, part := range split(entries) {
		packs = append(packs, pack{Build: build, Origin: origin, Entries: part})
	}
	return packs
}

// split cuts entries into even parts of about packSize at most.
func split(entries []entry) (parts [][]entry) {
	total := bytesOf(entries)
	each := total / (total/packSize + 1)
	var filled int64
	for _, e := range entries {
		if len(parts) == 0 || filled > each {
			parts = append(parts, nil)
			filled = 0
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], e)
		filled += e.Size
	}
	return parts
}

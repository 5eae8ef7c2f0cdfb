package gocache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/builder"
)

// notesDir returns the folder of notes. Each pack that has supplied entries has a note, which lists their actions.
func (f folder) notesDir() string { return filepath.Join(string(f), "packs") }

// note appends entries to a pack's note. It keeps the earlier lines, since those entries may still be in the folder.
func (f folder) note(from hash, entries []entry) error {
	if err := os.MkdirAll(f.notesDir(), 0o777); err != nil {
		return err
	}
	var lines strings.Builder
	for _, e := range entries {
		lines.WriteString("\n" + e.Action.String())
	}
	file, err := os.OpenFile(filepath.Join(f.notesDir(), from.String()), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lines.String())
	return errors.Join(err, file.Close())
}

// packsOf returns the packs that any of the packages came out of, in this run or an earlier one.
func (f folder) packsOf(packages []builder.GoPackage) (packs []v1.Hash) {
	found := map[string]bool{}
	for _, p := range packages {
		found[p.Action] = !p.Compiled
	}
	isFound := func(action string) bool { return found[action[:min(len(action), builder.ActionDigits)]] }
	notes, _ := os.ReadDir(f.notesDir()) // there is none until a pack comes
	for _, note := range notes {
		file := filepath.Join(f.notesDir(), note.Name())
		content, err := os.ReadFile(file)
		actions := strings.Fields(string(content))
		if err != nil || slices.ContainsFunc(actions, isFound) {
			packs = append(packs, v1.Hash{Algorithm: "sha256", Hex: note.Name()})
		} else if f.isSpent(note, actions) {
			_ = os.Remove(file) // the note is no longer needed, and slows down later runs
		}
	}
	return packs
}

// isSpent reports whether Go has deleted all of a note's entries. A note younger than a day is never spent, because its
// entries may not have been written yet.
func (f folder) isSpent(note fs.DirEntry, actions []string) bool {
	info, err := note.Info()
	if err != nil || time.Since(info.ModTime()) < 24*time.Hour {
		return false
	}
	return !slices.ContainsFunc(actions, func(text string) bool {
		var e entry
		return e.Action.UnmarshalText([]byte(text)) == nil && f.has(e)
	})
}

package gocache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func age(t *testing.T, dir string) {
	Check(t, filepath.WalkDir(dir, func(file string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(file, time.Time{}, time.Now().Add(-25*time.Hour))
	}))
}

func TestPruneDeletesOnlyOldPacksThatNothingNames(t *testing.T) {
	t.Parallel()
	dir := filled(t)
	s := store.NewFolder(dir, nil)
	edited := slices.Concat(usual[:4], []string{"own/main@2"})
	newMachine(t, dir).run(amd64, edited...)
	Write(t, dir, Files{packsDir + "/README": "mine", "v1.0.0/release.json": "{}"})
	Equal(t, "while it is young", Must(Prune(t.Context(), s)), Pruned{Named: 3, Young: 1})

	age(t, dir)
	pruned := Must(Prune(t.Context(), s))
	Equal(t, "when it is old", pruned, Pruned{Deleted: 1, Named: 3, Freed: max(1, pruned.Freed)})
	Equal(t, "files left among the packs", len(packsIn(dir)), 4)
	Equal(t, "compiled", newMachine(t, dir).run(amd64, edited...).compiled, "")
}

func TestPruneDeletesNothingUnlessItReadsEveryIndex(t *testing.T) {
	t.Parallel()
	dir := filled(t)
	age(t, dir)
	Write(t, dir, Files{indexKey(amd64): "{"})
	_, err := Prune(t.Context(), store.NewFolder(dir, nil))
	Contains(t, err.Error(), "nothing is deleted")
	Equal(t, "packs", len(packsIn(dir)), 3)
}

func TestWhatHasLongBeenUnusedIsForgotten(t *testing.T) {
	t.Parallel()
	x := newIndex()
	old, current := hash{1}, hash{2}
	x.Packs = []pack{{Entries: []entry{{Action: old}}}, {Entries: []entry{{Action: current}}}}
	x.note("a", uses{"gone": {Actions: []hash{old}, Day: today() - forgetAfter - 1}})
	x.note("b", uses{"here": {Actions: []hash{current}, Day: today()}})
	x.tidy()
	Equal(t, "builds", len(x.Builds), 1)
	Equal(t, "packs", len(x.Packs), 1)
	Equal(t, "the entry that stays", x.Packs[0].Entries[0].Action, current)
}

package gocache

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/builder"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAFreshMachineCompilesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	dir := filled(t)
	Equal(t, "packs, one for each origin", len(packsIn(dir)), 3)

	m := newMachine(t, dir)
	edited := []string{"std/fmt", "std/os", "deps/yaml@2", "deps/cobra@1", "own/main@2"}
	first := m.run(amd64, edited...)
	Equal(t, "compiled", first.compiled, "deps/yaml@2 own/main@2")
	Equal(t, "packs that were used", len(first.packs), 2)
	Contains(t, first.log, "3 from the cache, 2 compiled")
	Equal(t, "warnings", first.warnings(), 0)

	again := m.run(amd64, edited...)
	Equal(t, "bytes moved by a machine that has it all", again.fetched+again.sent, 0)
	Equal(t, "it still names the packs", slices.Equal(again.packs, first.packs), true)
	Equal(t, "compiled on the next", newMachine(t, dir).run(amd64, edited...).compiled, "")
}

func TestOtherBuildsHavePacksOfTheirOwn(t *testing.T) {
	t.Parallel()
	dir := filled(t)
	alone := newMachine(t, dir).run(amd64, usual...).fetched
	newerGo, tagged := amd64, amd64
	newerGo.Go = "go1.27.0"
	tagged.Settings = "netgo"
	for _, other := range []builder.GoBuild{arm64, newerGo, tagged} {
		Equal(t, "fetched for another build", newMachine(t, dir).run(other, usual...).fetched, 0)
	}
	ours := newMachine(t, dir).run(amd64, usual...)
	Equal(t, "compiled", ours.compiled, "")
	Equal(t, "fetched", ours.fetched, alone)
}

func TestAPartOfAProjectEvictsNoOther(t *testing.T) {
	t.Parallel()
	dir := filled(t)
	newMachine(t, dir).run(amd64, "std/fmt", "own/other@1")
	Equal(t, "compiled", newMachine(t, dir).run(amd64, append(usual, "own/other@1")...).compiled, "")
}

func TestWhatDependsOnTheMachineIsNotShared(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	newMachine(t, dir).run(amd64, "std/fmt", "deps/cgo")
	Equal(t, "compiled", newMachine(t, dir).run(amd64, "std/fmt", "deps/cgo").compiled, "deps/cgo")
}

func TestAReaderWritesNothingAndSaysWhenItMisses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := newMachine(t, dir)
	m.options.To = ""
	Contains(t, m.run(amd64, usual...).log, "warning", "no packs for linux/amd64")
	Equal(t, "files in the store", len(Must(os.ReadDir(dir))), 0)
}

func TestEntriesOfOneStoreStayOutOfBuildsThatTrustAnother(t *testing.T) {
	t.Parallel()
	m := newMachine(t, filled(t))
	m.run(amd64, usual...)
	m.options.From = []string{t.TempDir()}
	m.options.To = ""
	Equal(t, "compiled", m.run(amd64, "std/fmt").compiled, "std/fmt")
}

func TestSeveralStoresSendEachPackageOnce(t *testing.T) {
	t.Parallel()
	first, second := filled(t), filled(t)
	alone := newMachine(t, first).run(amd64, usual...).fetched
	m := newMachine(t, first)
	m.options.From = append(m.options.From, second)
	both := m.run(amd64, usual...)
	Equal(t, "compiled", both.compiled, "")
	if both.fetched > alone*3/2 {
		t.Errorf("fetched %d bytes from two stores, and %d from one", both.fetched, alone)
	}
}

func TestPacksDoNotPileUp(t *testing.T) {
	t.Parallel()
	const count = 12
	dir := t.TempDir()
	var packages []string
	for i := range count {
		packages = append(packages, fmt.Sprintf("own/p%d@0", i))
	}
	for commit := range 40 {
		edited := commit * 5 % count
		packages[edited] = fmt.Sprintf("own/p%d@%d", edited, commit)
		o := newMachine(t, dir).run(amd64, packages...)
		if commit > 0 {
			Equal(t, "compiled", o.compiled, packages[edited])
		}
		var entries int
		x := indexIn(t, dir, amd64)
		for _, p := range x.Packs {
			entries += len(p.Entries)
		}
		if len(x.Packs) > mostSmall || entries > count*3/2 {
			t.Fatalf("after %d commits: %d packs with %d entries", commit, len(x.Packs), entries)
		}
	}
}

func TestWritersAtOnceLeaveItUsable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var writers sync.WaitGroup
	for i := range 8 {
		m := newMachine(t, dir)
		writers.Go(func() { Equal(t, "warnings", m.run(amd64, "std/fmt", fmt.Sprint("own/main@", i)).warnings(), 0) })
	}
	writers.Wait()
	after := newMachine(t, dir).run(amd64, "std/fmt", "own/main@9")
	Equal(t, "compiled", after.compiled, "own/main@9")
	Equal(t, "warnings", after.warnings(), 0)
}

func TestSplitMakesEvenParts(t *testing.T) {
	t.Parallel()
	parts := split(slices.Repeat([]entry{{Size: 1 << 20}}, 150))
	Equal(t, "parts", len(parts), 3)
	for _, part := range parts {
		if size := bytesOf(part); size < 45<<20 || size > packSize {
			t.Errorf("a part has %d bytes", size)
		}
	}
}

func TestAStoredCacheOfSchema1Opens(t *testing.T) {
	t.Parallel()
	const dir = "../../../testdata/schema1"
	var x index
	Check(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(dir, indexKey(amd64)))), &x))
	Equal(t, "packages", len(x.Builds[buildKey(amd64)]), len(usual))
	into := folder(t.TempDir())
	for _, p := range x.Packs {
		Check(t, into.unpack(p, bytes.NewReader(Must(os.ReadFile(filepath.Join(dir, p.key()))))))
	}
	Equal(t, "entries", len(into.actions()), len(usual))
}

func TestWhatABuildNeedsIsSavedFromGosTrimming(t *testing.T) {
	t.Parallel()
	m := newMachine(t, filled(t))
	m.run(amd64, usual...)
	files := Must(filepath.Glob(filepath.Join(m.options.Local.Dir(), "*/*/??/*-[ad]")))
	Equal(t, "files", len(files), 2*len(usual))
	age(t, m.options.Local.Dir())
	m.run(amd64, usual...)
	for _, file := range files {
		Equal(t, "it counts as used", time.Since(Must(os.Stat(file)).ModTime()) < time.Hour, true)
	}
}

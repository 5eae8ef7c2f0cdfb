package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestPruneKeepsWhatAPersonHasWrittenDown(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	pinned := r.pushCommits(2)[0]
	for _, form := range []string{
		"# for the demo\n%s\n", "%s # demo", `{"version": "%s"}`, "v0.9.0\r\n%s\r\n", "Keep %s.",
		"https://example.com/builds/%s/release.json",
	} {
		Write(t, r.store, Files{"pin.txt": fmt.Sprintf(form, pinned)})
		Contains(t, r.run("prune", "--keep-last=1", "--yes").stdout, "deleted 0 of 2", "pin.txt mentions it")
	}
	Write(t, r.store, Files{"pin.txt": "# another build\n" + pinned + "0\n"})
	Contains(t, r.run("prune", "--keep-last=1").stdout, "would delete 1 of 2")
}

func TestALinkToAReleasesFolderKeepsIt(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	linked := r.pushCommits(2)[0]
	Check(t, os.Symlink(linked, filepath.Join(r.store, "current")))
	Contains(t, r.listed(), linked)
	Contains(t, r.run("prune", "--keep-last=1", "--yes").stdout, "deleted 0 of 2", "current mentions it")
	Contains(t, r.run("yank", linked, "--reason=bad").stderr, "current mentions "+linked)

	// A release that lies elsewhere must not be overlooked.
	moved := filepath.Join(t.TempDir(), linked)
	Check(t, os.Rename(filepath.Join(r.store, linked), moved))
	Check(t, os.Symlink(moved, filepath.Join(r.store, linked)))
	Contains(t, r.exits(1, "prune", "--keep-last=1").stderr, "is a link to the folder")
}

func TestPruneRefusesARuleWithoutAValue(t *testing.T) {
	t.Parallel()
	p := newProject(t, "retention:\n  keepLast: 1\n  keepFor:\n")
	Contains(t, p.exits(2, "prune", "--store", t.TempDir()).stderr, "retention.keepFor has no value")
}

func TestPruneSaysWhenATagDoesNotKeepItsBuild(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	tagged := r.pushCommits(2)[0]
	Lacks(t, r.run("prune", "--keep-last=1").stdout, "does not keep it")
	r.registry.Push("app:prod-"+tagged, r.registry.Index("app:"+tagged))
	Contains(t, r.run("prune", "--keep-last=1").stdout, "would delete 1 of 2", ":prod-"+tagged+" does not keep it")
}

func TestPruneWarnsWhenItFindsNoRelease(t *testing.T) {
	t.Parallel()
	store := filepath.Join(t.TempDir(), "misspelt")
	out := emptyProject(t).run("prune", "--keep-last=1", "--store", store, "--profile=lts")
	Contains(t, out.stderr, "warning: "+store+" has no release in profile lts")
}

func TestPruneKeepsImagesThatAPromotedCopyShares(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	builds := r.pushCommits(3)
	shared, apart := builds[0], builds[1]
	stable, prod := t.TempDir(), t.TempDir()
	r.run("promote", shared, "--to", r.registry.Host, "--to-store", stable)
	r.run("promote", builds[2], "--to", r.registry.Host, "--to-store", stable)
	r.run("promote", apart, "--to", r.registry.Host+"/prod", "--to-store", prod)

	Contains(t, r.run("prune", "--keep-last=1", "--yes").stdout, "deleted 1 of 3", ":promoted-")
	r.run("verify", "--release", shared, "--store", stable)
	r.run("verify", "--release", apart, "--store", prod)
	Contains(t, r.run("prune", "--keep-last=1", "--yes", "--store", stable).stdout, "deleted 0 of 2")
	r.run("verify", "--release", shared)

	// A further copy, in a registry of its own, shares nothing.
	r.run("promote", shared, "--store", stable, "--to", r.registry.Host+"/prod", "--to-store", prod)
	Lacks(t, string(Must(os.ReadFile(filepath.Join(prod, shared, "release.json")))), "promoted-")
}

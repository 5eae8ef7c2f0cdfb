package bases

import (
	"fmt"
	"io"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func newSet(t *testing.T) *Set {
	c := fixture.Cache(t)
	return NewSet(t.Context(), Options{Registry: fixture.Client(t), Cache: c, Inspector: verify.NewInspector(c, 0)})
}

func sourceOf(reference string) config.Source {
	return config.Source{Name: reference, Ref: Must(registry.ParseReference(reference, ""))}
}

func targetOn(base config.Source, platform string) config.Target {
	target := record.Target{Component: "app", Platform: Must(platforms.Parse(platform))}
	return config.Target{Target: target, Image: &config.Image{Base: base}}
}

func TestBasesOfTheRightArchitecture(t *testing.T) {
	server := MemoryRegistry(t)
	liar := Image("linux/arm64", Entry{Name: "bin/sh", Content: ELF("amd64", "")})
	windows := Index(Image("windows/amd64:10.0.17763.1"), Image("windows/amd64:10.0.20348.1"))
	for i, c := range []struct {
		base     v1.ImageIndex
		platform string
		trust    bool
		want     string
	}{
		{Index(Shell("linux/amd64"), Shell("linux/arm64")), "linux/arm64", false, "<nil>"},
		{Index(Image("linux/amd64", Entry{Name: "etc/motd"})), "linux/arm64", false, "<nil>"},
		{Index(Shell("linux/amd64")), "linux/arm64", false, "it offers: linux/amd64\n  another platform's image"},
		{Index(Shell("linux/amd64")), "linux/arm64", true, "has no linux/arm64 image"},
		{Index(Shell("linux/amd64")), "windows/amd64", false, "it offers: linux/amd64\n  give this platform"},
		{Listing(Index(), "linux/arm64", Shell("linux/amd64")), "linux/arm64", false, "config says linux/amd64"},
		{Index(liar), "linux/arm64", false, "it is labelled linux/arm64, but its shell"},
		{Index(liar), "linux/arm64", true, "<nil>"},
		{windows, "windows/amd64", false, "several Windows versions"},
		{windows, "windows(10.0.20348)/amd64", false, "<nil>"},
	} {
		target := targetOn(sourceOf(server.Push(fmt.Sprint("base:", i), c.base)), c.platform)
		target.Image.Trust = c.trust
		set, targets := newSet(t), []config.Target{target}
		err := set.Choose(t.Context(), targets, Pins{})
		if err == nil {
			err = set.Check(t.Context(), targets)
		}
		Contains(t, fmt.Sprint(err), c.want)
		Equal(t, "a bad base is the run's failure, and not its answer", exitcode.IsRefusal(err), false)
	}
}

func TestPins(t *testing.T) {
	server := MemoryRegistry(t)
	push := func(content string) v1.Hash {
		index := Index(Shell("linux/amd64", Entry{Name: content}))
		server.Push("base:1", index)
		return Must(index.Digest())
	}
	earlier, locked, now := push("earlier"), push("locked"), push("now")
	gone := v1.Hash{Algorithm: "sha256", Hex: Sum("gone")}
	base := sourceOf(server.Host + "/base:1")
	lockOf := func(digest v1.Hash) *record.Lock {
		return &record.Lock{Bases: map[string]record.LockedBase{base.Key(): {Digest: digest}}}
	}
	for _, c := range []struct {
		pins Pins
		want string
	}{
		{Pins{}, now.Hex},
		{Pins{Lock: lockOf(locked)}, locked.Hex},
		{Pins{Lock: lockOf(locked), Earlier: map[string]v1.Hash{base.Key(): earlier}}, earlier.Hex},
		{Pins{Lock: &record.Lock{}}, "build.lock does not pin it"},
		{Pins{Lock: lockOf(gone)}, "lock --update"},
		{Pins{Earlier: map[string]v1.Hash{base.Key(): gone}}, "--force starts afresh"},
	} {
		set := newSet(t)
		err := set.Choose(t.Context(), []config.Target{targetOn(base, "linux/amd64")}, c.pins)
		Contains(t, fmt.Sprint(set.Digests(), err), c.want)
	}

	needs := []config.Need{{Source: base, Platform: Must(platforms.Parse("linux/amd64"))}}
	for old, want := range map[*record.Lock]v1.Hash{nil: now, {}: now, lockOf(locked): locked} {
		Equal(t, "the lock's digest", Must(newSet(t).Lock(t.Context(), needs, old)).Bases[base.Key()].Digest, want)
	}
}

func TestBorrow(t *testing.T) {
	donor := sourceOf(MemoryRegistry(t).Push("donor:1", Shell("linux/amd64",
		Entry{Name: "etc/"},
		Entry{Name: "tmp/"},
		Entry{Name: "etc/a.pem", Content: "A"},
		Entry{Name: "etc/b.txt", Content: "B"},
		Entry{Name: "etc/link", Link: "a.pem"},
	)))
	for _, c := range []struct {
		src  string
		into bool
		want string
	}{
		{"/etc/a.pem", false, "/x=A"},
		{"/etc/a.pem", true, "/x/a.pem=A"},
		{"/etc/link", false, "/x=A"},
		{"/etc", false, "/x= /x/a.pem=A /x/b.txt=B /x/link=a.pem"},
		{"/etc/*.txt", true, "/x/b.txt=B"},
		{"/tmp", false, "its /tmp holds no file; for an empty folder in the image, leave src and from out"},
		{"/none/*", false, "it has no /none/*"},
		{"/bin/sh", false, "it has no linux/arm64 image, and /bin/sh of its linux/amd64 image is amd64 ELF code, " +
			"and this image is for linux/arm64\n  " + config.ForeignCure},
	} {
		borrowed := config.Borrowed{From: donor, Src: c.src, Placement: config.Placement{Dst: "/x", Into: c.into}}
		set, target := newSet(t), targetOn(config.Source{Name: config.Scratch}, "linux/arm64")
		borrowed.Platform = target.Platform
		target.Image.Borrowed = []config.Borrowed{borrowed}
		Check(t, set.Choose(t.Context(), []config.Target{target}, Pins{}))
		files, err := set.borrow(t.Context(), borrowed, foreignFiles{platform: target.Platform})
		got := describe(files)
		if err != nil {
			got = err.Error()
		}
		Equal(t, c.src, got, c.want)
	}
}

func describe(files []manifest.File) string {
	var entries []string
	for _, f := range files {
		content := f.Link
		if f.Open != nil {
			r := Must(f.Open())
			content = string(Must(io.ReadAll(r)))
			Must(0, r.Close())
		}
		entries = append(entries, f.Path+"="+content)
	}
	return strings.Join(entries, " ")
}

package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func nest(index v1.ImageIndex, depth int) v1.ImageIndex {
	for range depth {
		index = Listing(Index(), "", index)
	}
	return index
}

// endless returns a base whose one file claims to be a terabyte long.
func endless() v1.Image {
	var blob bytes.Buffer
	w := gzip.NewWriter(&blob)
	Must(0, tar.NewWriter(w).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}))
	Must(0, w.Close())
	return Must(mutate.AppendLayers(Shell("linux/arm64"), static.NewLayer(blob.Bytes(), types.DockerLayer)))
}

// baseCase is a base, and what becomes of a build on it.
type baseCase struct {
	name     string
	base     remote.Taggable
	platform string // default linux/arm64
	trust    bool
	uses     string // the base that the image gets; none for a refusal
	says     string // what the run says
	early    bool   // a refusal comes before any compiling
}

func codeFile(name, arch string) Entry { return Entry{Name: name, Content: ELF(arch, "")} }

func usableBases() []baseCase {
	data := Entry{Name: "which", Content: "data", Mode: 0o644}
	return []baseCase{
		{
			name: "attestations are skipped",
			base: Index(Image("unknown/unknown"), named("linux/amd64"), named("linux/arm64")),
			uses: "linux/arm64",
		},
		{
			name: "nested indexes are followed",
			base: nest(namedIndex("linux/amd64", "linux/arm64"), 2),
			uses: "linux/arm64",
		},
		{name: "an entry without a platform", base: Listing(Index(), "", named("linux/arm64")), uses: "linux/arm64"},
		{name: "a lone manifest", base: named("linux/arm64"), uses: "linux/arm64"},
		{name: "arm64 is arm64/v8", base: namedIndex("linux/arm/v7", "linux/arm64/v8"), uses: "linux/arm64/v8"},
		{
			name:     "v7 prefers v7",
			base:     namedIndex("linux/arm/v5", "linux/arm/v7", "linux/arm/v6"),
			platform: "linux/arm/v7",
			uses:     "linux/arm/v7",
		},
		{
			name:     "v7 may use v6",
			base:     namedIndex("linux/arm/v5", "linux/arm/v6"),
			platform: "linux/arm/v7",
			uses:     "linux/arm/v6",
		},
		{
			name:     "v3 may use amd64",
			base:     namedIndex("linux/amd64"),
			platform: "linux/amd64/v3",
			uses:     "linux/amd64",
			says:     "default containerd host",
		},
		{
			name: "distroless for amd64 alone",
			base: Image("linux/amd64", data, Entry{Name: "script", Content: "#!/bin/sh\n"}),
			uses: "data",
			says: "has no linux/arm64 image, but holds no machine code",
		},
		{
			name: "deleted code is no code",
			base: Must(mutate.AppendLayers(Shell("linux/amd64", data), Layer(Entry{Name: "bin/.wh.sh"}))),
			uses: "data",
		},
		{
			name: "stray code is no reason",
			base: Shell("linux/arm64", data,
				codeFile("lib/ld-linux-aarch64.so.1", "arm64"),
				codeFile("lib/ld-linux-armhf.so.3", "arm"),
				codeFile("usr/bin/helper", "amd64"),
			),
			uses: "data",
		},
		{
			name: "firmware is no reason",
			base: Image("linux/arm64", data,
				codeFile("lib/firmware/dsp", "arm"),
				codeFile("usr/lib32/libc.so.6", "386"),
			),
			uses: "data",
		},
		{
			name:  "a trusted liar",
			base:  Image("linux/arm64", data, codeFile("bin/sh", "amd64")),
			trust: true,
			uses:  "data",
		},
	}
}

func refusedBases() []baseCase {
	return []baseCase{
		{
			name:     "v6 never uses v7",
			base:     namedIndex("linux/arm/v7"),
			platform: "linux/arm/v6",
			says:     "has no linux/arm/v6 image",
			early:    true,
		},
		{name: "arm64 never uses arm", base: namedIndex("linux/arm/v7"), says: "it offers: linux/arm/v7", early: true},
		{
			name:     "amd64 never uses 386",
			base:     namedIndex("linux/386"),
			platform: "linux/amd64",
			says:     "has no linux/amd64 image",
			early:    true,
		},
		{
			name:  "amd64 alone, with code",
			base:  named("linux/amd64"),
			says:  "holds amd64 ELF code, such as /bin/sh\n  use \"base: static\"",
			early: true,
		},
		{
			name:  "trust is no proof",
			base:  named("linux/amd64"),
			trust: true,
			says:  "has no linux/arm64 image",
			early: true,
		},
		{
			name:  "entry and config disagree",
			base:  Listing(Index(), "linux/arm64", named("linux/amd64")),
			says:  "its config says linux/amd64",
			early: true,
		},
		{
			name:     "the config needs a higher variant",
			base:     Listing(Index(), "linux/arm/v6", named("linux/arm/v7")),
			platform: "linux/arm/v6",
			says:     "its config says linux/arm/v7",
			early:    true,
		},
		{name: "endless nesting", base: nest(namedIndex("linux/arm64"), 6), says: "nest more than 4 deep", early: true},
		{
			name: "a lying shell",
			base: Image("linux/arm64",
				Entry{Name: "bin", Link: "usr/bin"},
				Entry{Name: "usr/bin/sh", Link: "dash"},
				codeFile("usr/bin/dash", "amd64"),
				codeFile("usr/bin/decoy", "arm64"),
			),
			says: "its shell /bin/sh is amd64 ELF code",
		},
		{
			name: "a lying loader",
			base: Image("linux/arm64", codeFile("lib64/ld-linux-x86-64.so.2", "amd64")),
			says: "its loader /lib64/ld-linux-x86-64.so.2",
		},
		{
			name: "lying executables",
			base: Image("linux/arm64", codeFile("go-runner", "amd64")),
			says: "none of its executables is for linux/arm64",
		},
		{
			name: "a symlink loop",
			base: Image("linux/arm64", Entry{Name: "usr", Link: "opt"}, Entry{Name: "opt", Link: "/usr"}),
			says: "loop of symlinks",
		},
		{name: "an endless layer", base: endless(), says: "expands past 2.0 GiB"},
	}
}

func TestBases(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	const config = "platforms: %s\ncomponents: [{name: app, image: {base: %s, trustBase: %t}}]"
	for i, c := range append(usableBases(), refusedBases()...) {
		base := registry.Push(fmt.Sprintf("base%d:1", i), c.base)
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			platform := cmp.Or(c.platform, "linux/arm64")
			proxy := NewProxy(t, registry.Host)
			p := newProject(t, fmt.Sprintf(config, platform, base, c.trust))
			push := []string{"build", "--push", "--registry", fmt.Sprintf("%s/out%d", proxy.Host, i)}
			if c.uses == "" {
				out := p.exits(1, push...)
				Contains(t, out.stderr, nonEmpty(t, "the case's reason", c.says), "app", "nothing was published")
				Equal(t, "things pushed", len(proxy.Requests("^(PUT|PATCH) ")), 0)
				if c.early {
					Lacks(t, out.stderr, "compiling")
				}
				return
			}

			out := p.run(push...)
			if c.says != "" {
				Contains(t, out.stderr, c.says)
			}
			ref := fmt.Sprintf("out%d/app:dev", i)
			Equal(t, "index", platformsOf(registry.Index(ref)), platform)
			img := registry.Image(ref, platform)
			Equal(t, "config", Must(img.ConfigFile()).Platform().String(), platform)
			Equal(t, "base", Contents(t, img)["which"].Content, c.uses)
			Lacks(t, string(Must(img.RawManifest())), "vnd.docker")
			if !c.trust {
				p.run("verify", registry.Host+"/"+ref, "--platform", platform)
			}
		})
	}
}

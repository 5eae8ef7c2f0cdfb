package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCombine(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	other := NewRegistry(t)
	amd64 := s.registry.Host + "/narrow:1"
	arm64 := other.Push("app-arm64:1", Shell("linux/arm64"))
	all := s.registry.Host + "/all:1"
	Contains(t, s.exits(3, "combine", all, amd64, s.registry.Host+"/both:1").stderr, "are both for linux/amd64")
	liar := other.Push("liar:1", Image("linux/arm64", Entry{Name: "bin/sh", Content: ELF("amd64", "")}))
	Contains(t, s.exits(3, "combine", all, amd64, liar).stderr, "it says that it is linux/arm64, but")
	Equal(t, "the tag after refusals", s.registry.Digest("all:1"), "")
	out := s.run("combine", all, arm64, amd64)
	Equal(t, "output", out.stdout, all+"@"+mustDigest(t, s.registry, "all:1")+"\n")
	Equal(t, "platforms", platformsOf(s.registry.Index("all:1")), "linux/amd64 linux/arm64")
	Lacks(t, string(s.registry.Get("all:1").Manifest), "vnd.docker")
	s.run("verify", all)
}

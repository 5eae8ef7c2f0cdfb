package platforms_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func TestMain(m *testing.M) { SeedProperties(m) }

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"Linux/ARM64":              "linux/arm64 arm64 GOARM64=v8.0",
		"linux/x86_64":             "linux/amd64 amd64 GOAMD64=v1",
		"linux/aarch64/v8":         "linux/arm64 arm64 GOARM64=v8.0",
		"linux/arm":                "linux/arm/v7 armv7 GOARM=7",
		"linux/arm/6":              "linux/arm/v6 armv6 GOARM=6",
		"linux/armhf":              "linux/arm/v7 armv7 GOARM=7",
		"linux/amd64/v1":           "linux/amd64 amd64 GOAMD64=v1",
		"linux/amd64/v3":           "linux/amd64/v3 amd64v3 GOAMD64=v3",
		"linux/arm64/v9.0":         "linux/arm64/v9 arm64v9 GOARM64=v9.0",
		"linux/i386":               "linux/386 386 GO386=sse2",
		"linux/ppc64le/power8":     "linux/ppc64le ppc64le GOPPC64=power8",
		"linux/s390x":              "linux/s390x s390x GOARCH=s390x",
		"windows/amd64:10.0.20348": "windows(10.0.20348)/amd64 windows-10.0.20348-amd64 GOAMD64=v1",
	} {
		p := Must(platforms.Parse(" " + text + " "))
		Equal(t, text, p.String()+" "+p.Slug()+" "+p.GoEnv()[len(p.GoEnv())-1], want)
	}
	for text, want := range map[string]string{
		"linux/amd46":             `did you mean "linux/amd64"`,
		"linxu/arm64":             `did you mean "linux/arm64"`,
		"arm64":                   `did you mean "linux/arm64"`,
		"linux-arm64":             `did you mean "linux/arm64"`,
		"linux/armv7":             `did you mean "linux/arm/v7"`,
		"linux":                   "os/arch",
		"":                        "os/arch",
		"linux/arm/v9":            "it has v5, v6, v7",
		"linux/amd64:1.2.3":       "only Windows",
		"windows(ltsc2022)/amd64": "looks like",
		"linux/*":                 "os/arch",
	} {
		if _, err := platforms.Parse(text); err == nil {
			t.Errorf("%q parses", text)
		} else {
			Contains(t, err.Error(), want)
		}
	}
}

func TestEveryPortParses(t *testing.T) {
	for port := range strings.FieldsSeq(Run(t, "go", "tool", "dist", "list")) {
		p := Must(platforms.Parse(port))
		Equal(t, "port", p.OS+"/"+p.Arch, port)
	}
}

var anyPlatform = rapid.Map(rapid.SampledFrom(strings.Fields(`
	linux/amd64 linux/amd64/v2 linux/amd64/v4 linux/386 linux/arm/v5 linux/arm/v6 linux/arm/v7
	linux/arm64 linux/arm64/v8.2 linux/arm64/v9
	linux/ppc64le linux/ppc64le/power9 linux/ppc64 linux/riscv64/rva22u64 darwin/arm64
	windows/amd64 windows(10.0.17763)/amd64 windows(10.0.17763.9)/amd64 windows(10.0.177)/amd64`)),
	func(s string) platforms.Platform { return Must(platforms.Parse(s)) })

func TestPlatformsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, q := anyPlatform.Draw(t, "p"), anyPlatform.Draw(t, "q")
		if Must(platforms.Parse(strings.ToUpper(p.String()))) != p || platforms.FromOCI(p.OCI()) != p {
			t.Fatal("it does not come back the same")
		}
		same := p == q
		order := platforms.Compare(p, q)
		if same != (p.Slug() == q.Slug()) || same != (order == 0) || order != -platforms.Compare(q, p) {
			t.Fatal("slugs or the order confuse two platforms")
		}
	})
}

func TestBest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, offers := anyPlatform.Draw(t, "p"), rapid.SliceOf(anyPlatform).Draw(t, "offers")
		i := p.Best(offers)
		if i < 0 {
			if slices.Contains(offers, p) {
				t.Fatal("it misses an exact offer")
			}
			return
		}
		got := offers[i]
		wrongVersion := p.OSVersion == "10.0.177" && got.OSVersion != p.OSVersion
		if got.OS != p.OS || got.Arch != p.Arch || got.Variant > p.Variant || wrongVersion {
			t.Fatalf("it takes %s", got)
		}
		better := func(o platforms.Platform) bool { return p.Runs(o) && o.Variant > got.Variant }
		if slices.ContainsFunc(offers, better) {
			t.Fatalf("it takes %s over a better offer", got)
		}
	})
}

func TestIdentify(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64", "s390x", "arm", "386"} {
		code, _ := platforms.Identify([]byte(ELF(arch, "/lib/ld.so")))
		Equal(t, arch, code, platforms.Code{Format: "ELF", Arch: arch, Loader: "/lib/ld.so"})
		Equal(t, "fits", code.Fits(platforms.Platform{OS: "linux", Arch: "arm64"}), arch == "arm64")
		Equal(t, "fits Windows", code.Fits(platforms.Platform{OS: "windows", Arch: arch}), false)
	}
	_, ok := platforms.Identify([]byte("MZ is how this text starts" + strings.Repeat(" ", 100)))
	Equal(t, "text is code", ok, false)

	// A damaged header gives an answer or none, and never a panic.
	own := Must(os.ReadFile(Must(os.Executable())))[:400]
	samples := [][]byte{own, []byte(ELF("arm", "/l")), []byte(PE("amd64"))}
	rapid.Check(t, func(t *rapid.T) {
		head := slices.Clone(rapid.SampledFrom(samples).Draw(t, "sample"))
		for range 5 {
			head[rapid.IntRange(4, len(head)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		length := rapid.IntRange(0, len(head)).Draw(t, "length")
		if code, ok := platforms.Identify(head[:length]); ok && code.Arch == "" {
			t.Fatal("code of no architecture")
		}
	})
}

// Package platforms names the machines that Viaduct builds for, matches them
// against what an image offers, and reads a program's platform from its header.
//
// A platform is written os/arch or os/arch/variant. Case and common aliases do
// not matter: Linux/AArch64, linux/arm64/v8 and linux/arm64 are one platform, as
// are linux/arm and linux/arm/v7. A Windows version is written
// windows(10.0.20348)/amd64 or windows/amd64:10.0.20348.
//
// Nothing here depends on the host.
package platforms

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	containerd "github.com/containerd/platforms"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// Platform is a normalised platform. Equal platforms compare equal with ==.
type Platform struct {
	OS        string
	Arch      string
	Variant   string // empty for the architecture's baseline; always set for arm
	OSVersion string // Windows only
}

var (
	systems = []string{
		"linux", "windows", "darwin", "freebsd", "netbsd", "openbsd", "dragonfly",
		"aix", "android", "illumos", "ios", "js", "plan9", "solaris", "wasip1",
	}
	windowsVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(\.\d+)?$`)
)

// Parse reads a platform as users write it.
func Parse(s string) (Platform, error) {
	text, osVersion, _ := strings.Cut(strings.ToLower(strings.TrimSpace(s)), ":")
	if !strings.Contains(text, "/") {
		// Refused, because containerd would fill in the other half from the host.
		return Platform{}, fmt.Errorf("platform %q is not of the form os/arch%s", s, halfHint(text))
	}
	spec, err := containerd.Parse(text)
	if err != nil || len(spec.OSFeatures) > 0 {
		return Platform{}, fmt.Errorf("platform %q is not of the form os/arch or os/arch/variant", s)
	}
	osVersion = cmp.Or(osVersion, spec.OSVersion)
	p := normalize(Platform{OS: spec.OS, Arch: spec.Architecture, Variant: spec.Variant, OSVersion: osVersion})
	arch, known := architectures[p.Arch]
	switch {
	case p.IsUniversal():
	case !known || !slices.Contains(systems, p.OS):
		return Platform{}, fmt.Errorf("unknown platform %q%s", s, typoHint(p))
	case p.Variant != "" && !slices.Contains(arch.variants, p.Variant):
		return Platform{}, fmt.Errorf("platform %q: %s has no variant %q%s", s, p.Arch, p.Variant, variantHint(arch))
	case p.OSVersion != "" && p.OS != "windows":
		return Platform{}, fmt.Errorf("platform %q: only Windows takes a version", s)
	case p.OSVersion != "" && !windowsVersion.MatchString(p.OSVersion):
		return Platform{}, fmt.Errorf("platform %q: a Windows version looks like 10.0.20348", s)
	}
	return p, nil
}

func halfHint(text string) string {
	if p, err := Parse("linux/" + strings.TrimLeft(strings.TrimPrefix(text, "linux"), "-_ ")); err == nil {
		return fmt.Sprintf("; did you mean %q?", p)
	}
	return ", such as linux/arm64"
}

func typoHint(p Platform) string {
	// The two most common architectures come first, so that they win a tie.
	known := append([]string{"amd64", "arm64"}, slices.Sorted(maps.Keys(architectures))...)
	os, arch := suggest.Nearest(p.OS, systems), suggest.Nearest(p.Arch, known)
	if variant, ok := strings.CutPrefix(p.Arch, "armv"); ok {
		arch = "arm/v" + strings.TrimSuffix(variant, "l")
	}
	if os == "" || arch == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", os+"/"+arch)
}

func variantHint(arch architecture) string {
	if len(arch.variants) == 0 {
		return ""
	}
	return "; it has " + strings.Join(arch.variants, ", ")
}

func normalize(p Platform) Platform {
	spec := containerd.Normalize(containerd.Platform{OS: p.OS, Architecture: p.Arch, Variant: p.Variant})
	if p.OS != "" { // Normalize gives an empty OS the host's
		p.OS = spec.OS
	}
	if p.Arch != "386" { // Normalize does not know 386's variants
		p.Arch, p.Variant = spec.Architecture, spec.Variant
	}
	if p.Arch != "arm" && p.Variant == architectures[p.Arch].baseline {
		p.Variant = ""
	}
	return p
}

// FromOCI normalises the platform of an index entry or an image config. It
// accepts platforms that Parse does not know.
func FromOCI(p v1.Platform) Platform {
	if !strings.EqualFold(p.OS, "windows") {
		p.OSVersion = ""
	}
	return normalize(Platform{OS: p.OS, Arch: p.Architecture, Variant: p.Variant, OSVersion: p.OSVersion})
}

// OCI returns p as an index entry carries it.
func (p Platform) OCI() v1.Platform {
	return v1.Platform{OS: p.OS, Architecture: p.Arch, Variant: p.Variant, OSVersion: p.OSVersion}
}

func (p Platform) spec() containerd.Platform {
	return containerd.Platform{OS: p.OS, Architecture: p.Arch, Variant: p.Variant, OSVersion: p.OSVersion}
}

// String returns the form that Parse reads back.
func (p Platform) String() string { return containerd.FormatAll(p.spec()) }

// Slug names p in file names and tags: amd64, armv7, windows-10.0.20348-amd64.
func (p Platform) Slug() string {
	slug := p.Arch + p.Variant
	if p.OSVersion != "" {
		slug = p.OSVersion + "-" + slug
	}
	if p.OS != "linux" {
		slug = p.OS + "-" + slug
	}
	return slug
}

// AnyOSVersion returns the platform without a Windows version. All Windows versions share one binary.
func (p Platform) AnyOSVersion() Platform {
	p.OSVersion = ""
	return p
}

// MarshalText implements [encoding.TextMarshaler].
func (p Platform) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Platform) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}

// Compare gives the order of an index's entries. A baseline sorts before its
// variants, which serves clients that take the first match.
func Compare(a, b Platform) int {
	return cmp.Or(
		cmp.Compare(a.OS, b.OS),
		cmp.Compare(a.Arch, b.Arch),
		cmp.Compare(a.Variant, b.Variant),
		compareVersions(a.OSVersion, b.OSVersion),
	)
}

// compareVersions orders dotted numbers.
func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

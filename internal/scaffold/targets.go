package scaffold

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// The architectures that Go has for each system but Linux, which has them all.
var ports = map[string]string{
	"aix":       "ppc64",
	"android":   "arm64",
	"darwin":    "amd64 arm64",
	"dragonfly": "amd64",
	"freebsd":   "386 amd64 arm arm64 riscv64",
	"illumos":   "amd64",
	"js":        "wasm",
	"netbsd":    "386 amd64 arm arm64",
	"openbsd":   "386 amd64 arm arm64 ppc64 riscv64",
	"plan9":     "386 amd64 arm",
	"solaris":   "amd64",
	"wasip1":    "wasm",
	"windows":   "386 amd64 arm64",
}

func isPort(os, arch string) bool {
	return os == "linux" && arch != "wasm" || slices.Contains(strings.Fields(ports[os]), arch)
}

const firstClass = "darwin_amd64 darwin_arm64 linux_386 linux_amd64 linux_arm_6 linux_arm64 windows_386 windows_amd64"

// targets returns a build's platforms. It leaves out the combinations that the build ignores or that Go does not
// support.
func (g migration) targets(b *yaml.Node) (list []string) {
	targets := listedTargets(b)
	if targets == nil {
		targets = g.matrix(b)
	}
	for _, target := range targets {
		p, err := platforms.Parse(target.text)
		if err != nil {
			g.drop(target.line, "the target %s", target.text)
			continue
		}
		list = union(list, []string{p.String()})
	}
	return list
}

func listedTargets(b *yaml.Node) (list []value) {
	for _, target := range values(b, "targets") {
		if target.text == "go_first_class" || target.text == "go_118_first_class" {
			target.text = firstClass
		}
		for each := range strings.FieldsSeq(target.text) {
			if strings.HasSuffix(each, "_arm") {
				each += "_" + usualArm
			}
			list = append(list, value{strings.ReplaceAll(strings.TrimSuffix(each, ".0"), "_", "/"), target.line})
		}
	}
	return list
}

// usualArm is GoReleaser's default ARM version. Viaduct's default is 7.
const usualArm = "6"

// variantKeys lists the keys of a build that choose an architecture's variants.
var variantKeys = strings.Fields("goarm goamd64 goarm64 go386 gomips goppc64 goriscv64")

func variantKey(arch string) string {
	if strings.HasPrefix(arch, "mips") {
		return "gomips"
	}
	return "go" + strings.TrimSuffix(arch, "le")
}

func variantsOf(b *yaml.Node, arch string) []string {
	if arch == "arm" {
		return firstOf(texts(b, "goarm"), []string{usualArm})
	}
	return firstOf(texts(b, variantKey(arch)), []string{""})
}

func (g migration) matrix(b *yaml.Node) (list []value) {
	for _, os := range firstOf(texts(b, "goos"), []string{"darwin", "linux", "windows"}) {
		for _, arch := range firstOf(texts(b, "goarch"), []string{"386", "amd64", "arm64"}) {
			for _, variant := range variantsOf(b, arch) {
				ignores := func(rule *yaml.Node) bool { return applies(rule, os, arch, variant) }
				switch {
				case slices.ContainsFunc(yamlfile.Items(get(b, "ignore")), ignores):
				case isPort(os, arch):
					list = append(list, value{path.Join(os, arch, strings.TrimSuffix(variant, ".0")), b.Line})
				case os == "windows" && arch == "arm": // pairs that Go never had are skipped, as in GoReleaser
					g.drop(lineOf(b, "goarch"), "windows/arm, which Go 1.26 no longer has")
				}
			}
		}
	}
	return list
}

// applies reports whether an "ignore" rule matches a target.
func applies(rule *yaml.Node, os, arch, variant string) bool {
	if arch == "amd64" {
		variant = cmp.Or(variant, "v1")
	}
	for _, key := range variantKeys {
		if get(rule, key) != nil && (key != variantKey(arch) || text(rule, key) != variant) {
			return false
		}
	}
	return cmp.Or(text(rule, "goos"), os) == os && cmp.Or(text(rule, "goarch"), arch) == arch
}

// platformOf returns the platform that an entry names with goos, goarch and a key such as goarm.
func platformOf(n *yaml.Node) string {
	arch := cmp.Or(text(n, "goarch"), "amd64")
	return normal(path.Join(cmp.Or(text(n, "goos"), "linux"), arch, variantsOf(n, arch)[0]))
}

// normal returns a platform's canonical name. An invalid name stays unchanged, and loading build.yaml reports it.
func normal(platform string) string {
	if p, err := platforms.Parse(platform); err == nil {
		return p.String()
	}
	return platform
}

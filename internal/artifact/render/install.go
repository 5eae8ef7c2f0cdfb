package render

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed install.sh.tmpl
var installText string

// machines has what "uname -m" prints for each architecture, as patterns of the shell. It lacks MIPS, whose byte order
// uname does not tell.
var machines = map[string][]string{
	"386":     {"i?86"},
	"amd64":   {"x86_64", "amd64"},
	"arm64":   {"aarch64", "arm64"},
	"armv5":   {"armv5*", "armv6*", "armv7*", "armv8l"},
	"armv6":   {"armv6*", "armv7*", "armv8l"},
	"armv7":   {"armv7*", "armv8l"},
	"loong64": {"loongarch64"},
	"ppc64":   {"ppc64"},
	"ppc64le": {"ppc64le"},
	"riscv64": {"riscv64"},
	"s390x":   {"s390x"},
}

type installCase struct {
	download
	Pattern string
}

func (v Values) installScript(b BuiltIn) ([]byte, error) {
	downloads, err := v.downloads(b.Component)
	if err != nil {
		return nil, err
	}
	// An ARM machine gets the highest variant that it can run. For other machines uname does not tell the variant, so
	// they get the lowest.
	slices.SortStableFunc(downloads, func(a, b download) int { return strings.Compare(armVariant(b), armVariant(a)) })
	script := struct {
		Name, Version, Offered string
		Cases                  []installCase
		HasAppleARM            bool
	}{Name: b.Component, Version: v.Version}
	var taken, offered []string
	for _, d := range downloads {
		var patterns []string
		for _, machine := range machines[d.Arch+armVariant(d)] {
			if pattern := d.OS + "/" + machine; !slices.Contains(taken, pattern) {
				patterns = append(patterns, pattern)
			}
		}
		if len(patterns) > 0 {
			taken = append(taken, patterns...)
			offered = append(offered, d.String())
			script.Cases = append(script.Cases, installCase{download: d, Pattern: strings.Join(patterns, " | ")})
		}
	}
	if len(script.Cases) == 0 {
		return nil, fmt.Errorf(`%s has no bundle or binary to install; see its "outputs"`, b.Component)
	}
	script.HasAppleARM = slices.Contains(taken, "darwin/arm64")
	slices.Sort(offered)
	script.Offered = strings.Join(offered, ", ")
	return expand(v, "install", installText, script)
}

func armVariant(d download) string {
	if d.Arch != "arm" {
		return ""
	}
	return d.Variant
}

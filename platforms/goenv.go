package platforms

import (
	"cmp"
	"slices"
	"strings"
)

type architecture struct {
	variable string   // the GO* variable that selects a variant
	baseline string   // the variant that a platform without one means
	variants []string // the variants that a platform may name
}

var architectures = map[string]architecture{
	"386":   {variable: "GO386", baseline: "sse2", variants: []string{"softfloat"}},
	"amd64": {variable: "GOAMD64", baseline: "v1", variants: []string{"v2", "v3", "v4"}},
	"arm":   {variable: "GOARM", baseline: "v7", variants: []string{"v5", "v6", "v7"}},
	"arm64": {variable: "GOARM64", baseline: "v8", variants: []string{
		"v8.1", "v8.2", "v8.3", "v8.4", "v8.5", "v8.6", "v8.7", "v8.8", "v8.9",
		"v9", "v9.1", "v9.2", "v9.3", "v9.4", "v9.5",
	}},
	"loong64":  {},
	"mips":     {variable: "GOMIPS", baseline: "hardfloat", variants: []string{"softfloat"}},
	"mipsle":   {variable: "GOMIPS", baseline: "hardfloat", variants: []string{"softfloat"}},
	"mips64":   {variable: "GOMIPS64", baseline: "hardfloat", variants: []string{"softfloat"}},
	"mips64le": {variable: "GOMIPS64", baseline: "hardfloat", variants: []string{"softfloat"}},
	"ppc64":    {variable: "GOPPC64", baseline: "power8", variants: []string{"power9", "power10"}},
	"ppc64le":  {variable: "GOPPC64", baseline: "power8", variants: []string{"power9", "power10"}},
	"riscv64":  {variable: "GORISCV64", baseline: "rva20u64", variants: []string{"rva22u64", "rva23u64"}},
	"s390x":    {},
	"wasm":     {},
}

// GoEnv returns the NAME=value settings that make the go command build for p.
// A baseline variant is spelled out, so that no shell or "go env -w" can raise it.
func (p Platform) GoEnv() []string {
	env := []string{"GOOS=" + p.OS, "GOARCH=" + p.Arch}
	arch := architectures[p.Arch]
	if arch.variable == "" {
		return env
	}
	value := cmp.Or(p.Variant, arch.baseline)
	switch {
	case p.Arch == "arm":
		value = strings.TrimPrefix(value, "v")
	case p.Arch == "arm64" && !strings.Contains(value, "."):
		value += ".0"
	}
	return append(env, arch.variable+"="+value)
}

// GoTags returns the build tags that the variant sets, such as amd64.v1 and amd64.v2 for amd64/v2.
func (p Platform) GoTags() (tags []string) {
	arch := architectures[p.Arch]
	if arch.variable == "" {
		return nil
	}
	own := cmp.Or(p.Variant, arch.baseline)
	levels := arch.variants
	if !slices.Contains(levels, arch.baseline) {
		levels = slices.Concat([]string{arch.baseline}, levels)
	}
	if slices.Contains(levels, "softfloat") { // no level includes another
		levels = []string{own}
	}
	for _, level := range levels[:slices.Index(levels, own)+1] {
		env := Platform{OS: p.OS, Arch: p.Arch, Variant: level}.GoEnv()
		_, value, _ := strings.Cut(env[len(env)-1], "=")
		tags = append(tags, p.Arch+"."+value)
	}
	return tags
}

// GoVariables returns the names of all the variables that GoEnv may set.
func GoVariables() []string {
	names := []string{"GOOS", "GOARCH"}
	for _, arch := range architectures {
		if arch.variable != "" {
			names = append(names, arch.variable)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

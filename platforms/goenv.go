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
	"386":   {"GO386", "sse2", []string{"softfloat"}},
	"amd64": {"GOAMD64", "v1", []string{"v2", "v3", "v4"}},
	"arm":   {"GOARM", "v7", []string{"v5", "v6", "v7"}},
	"arm64": {"GOARM64", "v8", []string{
		"v8.1", "v8.2", "v8.3", "v8.4", "v8.5", "v8.6", "v8.7", "v8.8", "v8.9",
		"v9", "v9.1", "v9.2", "v9.3", "v9.4", "v9.5",
	}},
	"loong64":  {},
	"mips":     {"GOMIPS", "hardfloat", []string{"softfloat"}},
	"mipsle":   {"GOMIPS", "hardfloat", []string{"softfloat"}},
	"mips64":   {"GOMIPS64", "hardfloat", []string{"softfloat"}},
	"mips64le": {"GOMIPS64", "hardfloat", []string{"softfloat"}},
	"ppc64":    {"GOPPC64", "power8", []string{"power9", "power10"}},
	"ppc64le":  {"GOPPC64", "power8", []string{"power9", "power10"}},
	"riscv64":  {"GORISCV64", "rva20u64", []string{"rva22u64", "rva23u64"}},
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

package config

import (
	"fmt"
	"slices"
	"strings"
)

// checkGoEnvironment refuses a program that would silently lack what the Go environment asks for.
func (p *Project) checkGoEnvironment(plan *Plan) {
	for _, t := range plan.Compiled() {
		for _, program := range t.Programs {
			for _, problem := range lostGoFlags(program, plan.Go.Flags) {
				p.problems.Add(program.At, "%s: %s", t.Component, problem)
			}
			if problem := lostBoringCrypto(t, program, plan.Go.Experiment); problem != "" {
				p.problems.Add(program.At, "%s: %s", t.Component, problem)
			}
		}
	}
}

// lostGoFlags describes each -ldflags or -tags of GOFLAGS that the program would not get, since go keeps only the last.
func lostGoFlags(p Program, goflags string) (problems []string) {
	outer := split(plainArg, goflags)
	inner := outer
	if own, ok := p.Env["GOFLAGS"]; ok {
		inner = split(plainArg, own)
	}
	for _, flag := range []string{"ldflags", "tags"} {
		kept := lastSetting(flag, slices.Concat(inner, p.Flags))
		if flag == "tags" && len(p.Tags) > 0 {
			kept = p.Tags
		}
		if flag == "ldflags" && len(p.Ldflags) > 0 {
			kept = linkerSettings(p.Ldflags)
		}
		isKept := func(setting string) bool { return slices.Contains(kept, setting) }
		lost := slices.DeleteFunc(slices.Concat(lastSetting(flag, outer), lastSetting(flag, inner)), isKept)
		if len(lost) > 0 {
			const problem = "the -%s in GOFLAGS would be lost, since go keeps only build.yaml's\n" +
				`  add %q to "go.%[1]s", or take it out of GOFLAGS`
			problems = append(problems, fmt.Sprintf(problem, flag, lost[0]))
		}
	}
	return problems
}

// lastSetting returns the tags of the last -tags in args, or the linker's flags of the last -ldflags.
func lastSetting(flag string, args []string) (settings []string) {
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		if name != "-"+flag && name != "--"+flag {
			continue
		}
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		if flag == "tags" {
			settings = strings.Fields(strings.ReplaceAll(value, ",", " "))
			continue
		}
		if !strings.HasPrefix(strings.TrimSpace(value), "-") { // it starts with a package pattern
			_, value, _ = strings.Cut(value, "=")
		}
		settings = linkerSettings(split(plainArg, value))
	}
	return settings
}

// linkerSettings joins each flag and its value, so that "-X a=b" and "-X=a=b" compare equal.
func linkerSettings(args []string) (settings []string) {
	for _, arg := range args {
		last := len(settings) - 1
		takesValue := awaitsValue(settings) && (!strings.HasPrefix(arg, "-") || settings[last] == "-extldflags")
		if takesValue {
			settings[last] += "=" + arg
		} else {
			settings = append(settings, arg)
		}
	}
	return settings
}

// lostBoringCrypto explains why a program that asks for BoringCrypto would get Go's ordinary crypto, or returns "".
func lostBoringCrypto(t Target, p Program, experiments string) string {
	if own, ok := p.Env["GOEXPERIMENT"]; ok {
		experiments = own
	}
	wanted := false
	for experiment := range strings.SplitSeq(experiments, ",") {
		switch experiment {
		case "boringcrypto":
			wanted = true
		case "noboringcrypto", "none":
			wanted = false
		}
	}
	isSupported := t.Platform.OS == "linux" && (t.Platform.Arch == "amd64" || t.Platform.Arch == "arm64")
	switch {
	case wanted && !isSupported:
		return fmt.Sprintf("GOEXPERIMENT=boringcrypto would give ordinary crypto on %s\n"+
			"  Go has BoringCrypto only for linux/amd64 and linux/arm64; "+
			`set it in "go.env" of an override for those, or use GOFIPS140`, t.Platform)
	case wanted && !p.Cgo:
		return "GOEXPERIMENT=boringcrypto would give ordinary crypto without cgo\n" +
			`  set "go.cgo: true", or use GOFIPS140, which needs no cgo`
	}
	return ""
}

package smoke

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/platforms"
)

var qemuNames = map[string]string{
	"amd64":    "x86_64",
	"arm64":    "aarch64",
	"386":      "i386",
	"loong64":  "loongarch64",
	"mipsle":   "mipsel",
	"mips64le": "mips64el",
}

// CheckHost fails if this machine cannot run a smoke test that some target must pass.
func CheckHost(targets []config.Target) error {
	var failures []error
	for _, t := range targets {
		if t.Smoke != nil && !t.Smoke.Optional && t.Platform.OS == "linux" {
			_, err := emulator(t.Platform)
			failures = append(failures, err)
		}
	}
	return parallel.Distinct(failures)
}

// emulator returns the path of the emulator for p, or "" if this machine runs p's code natively.
func emulator(p platforms.Platform) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New(`smoke tests run only on Linux; use a Linux host, or set "optional: true"`)
	}
	if p.Arch == runtime.GOARCH && p.Variant == "" {
		return "", nil
	}
	name := "qemu-" + cmp.Or(qemuNames[p.Arch], p.Arch)
	for _, candidate := range []string{name + "-static", name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if p.Arch == runtime.GOARCH { // most machines support the variant, such as amd64/v3
		return "", nil
	}
	const cure = `install the package qemu-user-static, or set "optional: true"`
	return "", fmt.Errorf("the smoke test for %s needs %s; %s", p, name, cure)
}

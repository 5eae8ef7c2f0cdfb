package ospackage

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// architectures has the name of each architecture in deb, rpm and apk. An empty one does not exist there.
var architectures = map[string]struct{ deb, rpm, apk string }{
	"386":      {"i386", "i386", "x86"},
	"amd64":    {"amd64", "x86_64", "x86_64"},
	"arm64":    {"arm64", "aarch64", "aarch64"},
	"armv5":    {"armel", "armv5tel", ""},
	"armv6":    {"armhf", "armv6hl", "armhf"},
	"armv7":    {"armhf", "armv7hl", "armv7"},
	"loong64":  {"loong64", "loongarch64", "loongarch64"},
	"mips":     {"mips", "mips", ""},
	"mipsle":   {"mipsel", "mipsel", ""},
	"mips64":   {"mips64", "mips64", "mips64"},
	"mips64le": {"mips64el", "mips64el", ""},
	"ppc64":    {"ppc64", "ppc64", ""},
	"ppc64le":  {"ppc64el", "ppc64le", "ppc64le"},
	"riscv64":  {"riscv64", "riscv64", "riscv64"},
	"s390x":    {"s390x", "s390x", "s390x"},
}

func (p Package) arch() string {
	names := cmp.Or(architectures[p.Platform.Arch+p.Platform.Variant], architectures[p.Platform.Arch])
	return map[string]string{Deb: names.deb, RPM: names.rpm, APK: names.apk}[p.Format]
}

var (
	debName   = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)
	otherName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._-]*$`)
)

// Check fails if the format has no such name or architecture.
func (p Package) Check() error {
	const cure = `set "package.packageName"`
	switch {
	case p.arch() == "":
		const lacks = `%s has no architecture for %s; give it other "formats" under "overrides"`
		return fmt.Errorf(lacks, p.Format, p.Platform)
	case p.Format == Deb && !debName.MatchString(p.Name):
		const rule = `two or more of a-z, 0-9, "+", "." and "-"`
		return fmt.Errorf("%q cannot name a deb, which takes %s; %s", p.Name, rule, cure)
	case !otherName.MatchString(p.Name):
		return fmt.Errorf("%q cannot name a package; %s", p.Name, cure)
	}
	return nil
}

// FileName follows the format's convention. It has a dot for each character that GitHub would replace with one.
func (p Package) FileName() string {
	arch := p.arch()
	// The name of the architecture does not tell these apart from its usual variant.
	if p.Platform.Arch != "arm" || p.Format == Deb && p.Platform.Variant == "v6" {
		arch += p.Platform.Variant
	}
	spelt := strings.NewReplacer("~", ".", "^", ".").Replace(Version(p.Format, p.Version))
	switch {
	case p.Format == RPM:
		return fmt.Sprintf("%s-%s-%s.%s.rpm", p.Name, spelt, cmp.Or(p.Release, "1"), arch)
	case p.Release != "" && p.Format == APK:
		spelt += "-r" + p.Release
	case p.Release != "":
		spelt += "-" + p.Release
	}
	return fmt.Sprintf("%s_%s_%s.%s", p.Name, spelt, arch, p.Format)
}

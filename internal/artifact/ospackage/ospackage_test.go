package ospackage

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"time"

	"testing/synctest"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func sample(format, version string) Package {
	file := func(name, content string, mode fs.FileMode) manifest.File {
		return manifest.File{Path: name, Mode: mode, Size: int64(len(content)), Open: opener([]byte(content))}
	}
	return Package{
		Format:   format,
		Name:     "ctl",
		Version:  version,
		Platform: Must(platforms.Parse("linux/amd64")),
		Date:     time.Unix(1_700_000_000, 0),
		Files: []File{
			{File: file("/usr/bin/ctl", "program", 0o755)},
			{File: file("/etc/ctl.conf", "setting", 0o640), IsConfig: true},
			{File: manifest.File{Path: "/usr/bin/c", Mode: fs.ModeSymlink | 0o777, Link: "ctl"}},
			{File: manifest.File{Path: "/var/lib/ctl", Mode: fs.ModeDir}},
		},
		Scripts: Scripts{PostInstall: []byte("#!/bin/sh\n")},
	}
}

func TestEqualInputsGiveEqualBytes(t *testing.T) {
	for _, format := range []string{Deb, RPM, APK} {
		for _, date := range []time.Time{time.Unix(0, 0), time.Unix(1_700_000_000, 0)} {
			hashes := map[string]bool{}
			for _, zone := range []*time.Location{time.UTC, time.FixedZone("", 3600)} {
				synctest.Test(t, func(t *testing.T) {
					time.Sleep(time.Duration(len(hashes)) * time.Hour) // on the test's own clock
					p := sample(format, "v1.0.0")
					p.Date = date.In(zone)
					var out strings.Builder
					Check(t, p.Write(&out))
					hashes[Sum(out.String())] = true
				})
			}
			Equal(t, "hashes of the "+format, len(hashes), 1)
		}
	}
}

func TestFileNames(t *testing.T) {
	for _, c := range []struct{ format, version, platform, want string }{
		{format: Deb, version: "v1.2.3", platform: "linux/amd64", want: "ctl_1.2.3_amd64.deb"},
		{format: Deb, version: "v1.2.3-rc.1", platform: "linux/arm/v7", want: "ctl_1.2.3.rc.1_armhf.deb"},
		{format: Deb, version: "v1.2.3", platform: "linux/arm/v6", want: "ctl_1.2.3_armhfv6.deb"},
		{format: Deb, version: "v1.2.3-4-gabc1", platform: "linux/amd64/v3", want: "ctl_1.2.3+4.gabc1_amd64v3.deb"},
		{format: RPM, version: "v1.2.3", platform: "linux/arm64", want: "ctl-1.2.3-1.aarch64.rpm"},
		{format: APK, version: "v1.2.3-rc.1-4-gabc1234", platform: "linux/arm/v7", want: "ctl_1.2.3_rc1_p4_armv7.apk"},
	} {
		p := sample(c.format, c.version)
		p.Platform = Must(platforms.Parse(c.platform))
		Equal(t, c.version+" "+c.platform, p.FileName(), c.want)
	}
}

func TestEveryVersionIsOneThatApkTakes(t *testing.T) {
	valid := regexp.MustCompile(`^\d+(\.\d+)*(_(alpha|beta|pre|rc|p)\d+)*$`)
	for v := range strings.FieldsSeq("v1 dev abc1234-dirty v1.2.3+b.1 v1.2.3-nightly.007 v1.2.3-RC1-5-gabc1234-dirty") {
		Equal(t, v+" as "+Version(APK, v), valid.MatchString(Version(APK, v)), true)
	}
}

func TestCheck(t *testing.T) {
	p := sample(Deb, "v1.0.0")
	p.Name = "My_Tool"
	Contains(t, fmt.Sprint(p.Check()), "cannot name a deb")
	p.Format = APK
	Check(t, p.Check())
	p.Platform = Must(platforms.Parse("linux/ppc64"))
	Contains(t, fmt.Sprint(p.Check()), "apk has no architecture for linux/ppc64")
}

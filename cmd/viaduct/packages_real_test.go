//go:build integration

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const packaged = `
platforms: linux/amd64
about:
  description: "A tool for trying packages\nIt does nothing else."
  homepage: https://example.com
  license: Apache-2.0
  maintainer: Acme <dev@example.com>
components:
  - name: app
    outputs: package
    package:
      formats: [deb, rpm, apk]
      name: app
      files:
        - {src: app.conf, dst: /etc/app.conf, config: true}
        - {src: app.service, dst: /lib/systemd/system/app.service, packager: deb}
        - {src: app.service, dst: /usr/lib/systemd/system/app.service, packager: rpm}
        - {link: app, dst: /usr/bin/a}
        - {dst: /var/lib/app, mode: "0750"}
      scripts: {preinstall: a.sh, postinstall: b.sh, preremove: c.sh, postremove: d.sh}
`

// packagesOf releases a version into dist/, and returns the path of its packages without their extension.
func packagesOf(p *project, version string) string {
	files := Files{"app.conf": version, "app.service": "[Unit]\nDescription=App\n[Service]\nExecStart=/usr/bin/app\n"}
	for _, name := range []string{"a", "b", "c", "d"} {
		files[name+".sh"] = "\ufeff#!/bin/sh\r\nset -e\r\necho " + name + " >> /ran\r\n"
	}
	p.write(files)
	p.commit(version)
	p.run("build", "--dist", p.path("dist-"+version))
	return p.path("dist-" + version + "/" + version + "/app")
}

func TestInstallUpgradeAndRemoveAPackage(t *testing.T) {
	t.Parallel()
	p := newProject(t, packaged)
	first, second := packagesOf(p, "v1.0.0-rc.1"), packagesOf(p, "v1.0.0")
	for _, c := range []struct {
		extension, tool, install, remove, unit, wantScripts string
	}{
		{
			extension: ".deb", tool: "dpkg --force-confold --log=/dev/null", install: "-i", remove: "--purge",
			unit: "lib/systemd/system/app.service", wantScripts: "a b c a d b c d d",
		},
		{
			extension: ".rpm", tool: "rpm --nodeps", install: "-U", remove: "-e",
			unit: "usr/lib/systemd/system/app.service", wantScripts: "a b a b c d c d",
		},
	} {
		root := t.TempDir()
		Write(t, root, Files{"var/lib/dpkg/status": "", "var/lib/dpkg/updates/.keep": "", "bin/sh": ""})
		Check(t, os.Remove(filepath.Join(root, "var/lib/dpkg/updates/.keep")))
		Run(t, "install", Command(t, "busybox").Path, filepath.Join(root, "bin/sh"))
		manage := func(args ...string) {
			tool := append(strings.Fields(c.tool), "--root="+root)
			p.output(tool[0], append(tool[1:], args...)...)
		}
		manage(c.install, first+c.extension)
		Contains(t, string(Must(Command(t, filepath.Join(root, "usr/bin/a")).CombinedOutput())), "app unset")
		Contains(t, marker(root, c.unit), "ExecStart")
		Equal(t, "the folder's mode", Must(os.Stat(filepath.Join(root, "var/lib/app"))).Mode().Perm(), 0o750)

		Write(t, root, Files{"etc/app.conf": "edited"})
		manage(c.install, second+c.extension) // rpm refuses a lower version
		Equal(t, "the config after an upgrade", marker(root, "etc/app.conf"), "edited")
		manage(c.remove, "app")
		Equal(t, "what is left", marker(root, "usr/bin/app")+marker(root, c.unit)+marker(root, "etc/app.conf"), "")
		ran := strings.Join(strings.Fields(marker(root, "ran")), " ")
		Equal(t, "the scripts of the "+c.extension, ran, c.wantScripts)
	}

	other := p.elsewhere()
	other.with("TZ=Asia/Tokyo").run("build")
	for _, extension := range []string{".deb", ".rpm", ".apk"} {
		again := other.read("dist/v1.0.0/app" + extension)
		Equal(t, "the "+extension+" of another machine", Sum(again), Sum(string(Must(os.ReadFile(second+extension)))))
	}
}

func TestLintersFindNoErrorInAPackage(t *testing.T) {
	t.Parallel()
	p := newProject(t, strings.NewReplacer(`, mode: "0750"`, "").Replace(packaged))
	built := packagesOf(p, "v1.0.0")
	p.output("lintian", "--allow-root", "--fail-on=error", built+".deb")

	// Viaduct does not sign inside a package, and a Go program is linked statically.
	p.write(Files{"rpmlintrc": "addFilter('no-signature')\naddFilter('statically-linked-binary')\n"})
	said, _ := p.command("rpmlint", "--rpmlintrc", "rpmlintrc", built+".rpm").CombinedOutput()
	Contains(t, string(said), "1 packages and 0 specfiles checked; 0 errors")
}

package config_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func planOneOutput(t *testing.T, output, keys string) (*config.Plan, error) {
	const content = "components: [{name: app, platforms: linux/amd64, outputs: %[1]s, %[1]s: {%[2]s}}]"
	dir := t.TempDir()
	Write(t, dir, Files{
		"build.yaml":      fmt.Sprintf(content, output, keys),
		"go.mod":          "module example.com/app\n",
		"cmd/app/main.go": "package main\n",
		"conf/a.yaml":     "a",
		"conf/sub/b.yaml": "b",
		"setup.py":        "#!/usr/bin/env python3\n",
	})
	return Must(config.Open(t.Context(), config.Options{File: dir, Environ: Environ(t)})).Plan(t.Context())
}

// packaged returns a package without its programs.
func packaged(t *testing.T, keys string) []byte {
	plan := Must(planOneOutput(t, "package", keys))
	var out bytes.Buffer
	Check(t, Must(plan.Targets[0].Outputs[0].Make(config.Materials{})).Write(&out))
	return out.Bytes()
}

// listAPK returns a line for each entry, and the text of each file.
func listAPK(t *testing.T, keys string) string {
	var out strings.Builder
	archive := tar.NewReader(Must(gzip.NewReader(bytes.NewReader(packaged(t, "formats: apk, "+keys)))))
	for h, err := archive.Next(); err == nil; h, err = archive.Next() {
		fmt.Fprintf(&out, "%s %o %s\n%s\n", h.Name, h.Mode&0o7777, h.Uname, Must(io.ReadAll(archive)))
	}
	return out.String()
}

func TestRelationsAreSpeltForEachFormat(t *testing.T) {
	t.Parallel()
	got := listAPK(t, `depends: ["git >= 2.0", "jq (<< 2), curl"], conflicts: ["old < 3"]`)
	Contains(t, got, "depend = git>=2.0\ndepend = jq<2\ndepend = curl\ndepend = !old<3\n")
}

func TestMistakesInAPackage(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`depends: ["a | b"]`:                                     `rpm cannot read "a | b"`,
		`depends: ["(a or b)"]`:                                  `deb cannot read "(a or b)"`,
		`depends: ["git 2.0"]`:                                   `cannot read "git 2.0"`,
		`depends: ["git >= v2.0"]`:                               `deb cannot read "git >= v2.0"`,
		`conflicts: ["a | b"], formats: deb`:                     "takes no alternatives",
		`scripts: {postinstall: setup.py}`:                       "setup.py: an rpm's script must be for a shell",
		`files: [{link: "", dst: /usr/bin/x}]`:                   `"link" is empty`,
		`files: [{src: conf/a.yaml, dst: /etc/a, mode: "0000"}]`: "cannot have the mode 0",
	} {
		_, err := planOneOutput(t, "package", keys)
		Contains(t, fmt.Sprint(err), "build.yaml:", want)
	}
}

func TestASecondItemKeepsWhatTheFirstHasSet(t *testing.T) {
	t.Parallel()
	const (
		own   = `{src: conf/a.yaml, dst: /etc/app/a.yaml, mode: "0600", owner: app}, {dst: /etc/app, mode: "0700"}`
		whole = `{src: conf, dst: /etc/app}`
	)
	for _, items := range []string{own + ", " + whole, whole + ", " + own} {
		got := listAPK(t, "files: ["+items+"]")
		Contains(t, got, "etc/app/ 700 root\n", "etc/app/a.yaml 600 app\n", "etc/app/sub/b.yaml 644 root\n")
	}
}

func TestTheFolderToPutFilesInKeepsItsOwner(t *testing.T) {
	t.Parallel()
	got := listAPK(t, `files: [{src: conf, dst: /etc/, owner: app}, {src: conf, dst: /opt/app, owner: app}]`)
	Contains(t, got, "etc/sub/ 755 app\n", "opt/app/ 755 app\n")
	Lacks(t, got, "etc/ 755 app\n")
}

func TestANameGetsNoSecondExtension(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ output, keys, want string }{
		{output: "bundle", keys: "name: a.tgz", want: "[a.tgz]"},
		{output: "bundle", keys: "name: a.zip", want: "[a.zip]"},
		{output: "bundle", keys: "name: a.tar.gz, format: tar.gz", want: "[a.tar.gz]"},
		{output: "package", keys: "name: a.deb", want: "[a.deb a.rpm]"},
	} {
		var files []record.File
		for _, output := range Must(planOneOutput(t, c.output, c.keys)).Targets[0].Outputs {
			files = append(files, output.File)
		}
		Equal(t, c.keys, fmt.Sprint(record.Names(files)), c.want)
	}
	_, err := planOneOutput(t, "bundle", "name: a.zip, format: tar.gz")
	Contains(t, fmt.Sprint(err), "a.zip is not the name of a tar.gz")
}

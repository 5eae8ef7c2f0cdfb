package verify_test

import (
	"cmp"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	linux   = "linux/arm64"
	windows = "windows/amd64"
	glibc   = "/lib/ld-linux-aarch64.so.1"
)

type files = []Entry

func native(name string) Entry          { return Entry{Name: name, Content: ELF("arm64", "")} }
func foreign(name string) Entry         { return Entry{Name: name, Content: ELF("amd64", "")} }
func dynamic(name string) Entry         { return Entry{Name: name, Content: ELF("arm64", glibc)} }
func text(name, content string) Entry   { return Entry{Name: name, Content: content} }
func symlink(name, target string) Entry { return Entry{Name: name, Link: target} }

func notExecutable(e Entry) Entry {
	e.Mode = 0o644
	return e
}

func look(t *testing.T, img v1.Image) verify.Inside {
	return Must(verify.NewInspector(newCache(t), 1).Look(t.Context(), img))
}

func TestCheckMachine(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"no code":            {files{text("bin/sh", "#!/bin/other")}, ""},
		"stray foreign code": {files{native("bin/sh"), foreign("usr/bin/qemu")}, ""},
		"a second loader":    {files{native(glibc), foreign("lib64/ld-linux-x86-64.so.2")}, ""},
		"code nobody starts": {
			files{foreign("lib/libz.so.1"), foreign("lib/firmware/gpu"), notExecutable(foreign("sample"))}, "",
		},
		"a foreign shell": {files{native("app"), foreign("bin/sh")}, "its shell /bin/sh is amd64 ELF code"},
		"a shell behind a link": {
			files{native("app"), symlink("bin", "usr/bin"), foreign("usr/bin/bash")},
			"its shell /bin/bash is amd64 ELF code",
		},
		"a foreign loader": {
			files{native("app"), foreign("lib/ld-musl-x86_64.so.1")},
			"its loader /lib/ld-musl-x86_64.so.1 is amd64 ELF code",
		},
		"foreign executables alone": {
			files{foreign("b"), foreign("a"), native("lib/libz.so")},
			"none of its executables is for linux/arm64: /a is amd64 ELF code",
		},
		"a loop": {files{symlink("bin/sh", "sh")}, "/bin/sh is a loop of symlinks"},
	} {
		err := look(t, Image(linux, test.files...)).CheckMachine(platform(linux))
		Equal(t, name, finding(err), test.want)
	}
}

func TestCheckAdded(t *testing.T) {
	for name, test := range map[string]struct {
		platform string
		added    Entry
		want     string
	}{
		"a native program":    {platform: linux, added: native("app")},
		"a foreign program":   {platform: linux, added: foreign("app"), want: "/app is amd64 ELF code"},
		"a foreign library":   {platform: linux, added: foreign("addon.node")},
		"its 32-bit kin":      {platform: linux, added: text("app", ELF("arm", ""))},
		"another's 32 bits":   {platform: linux, added: text("app", ELF("386", "")), want: "/app is 386 ELF code"},
		"a download to serve": {platform: linux, added: text("cli.exe", PE("amd64"))},
		"on Windows": {
			platform: windows, added: text("Files/app.exe", PE("arm64")), want: "/app.exe is arm64 PE code",
		},
	} {
		base := Image(test.platform, foreign("from-the-base"))
		inside := look(t, Must(mutate.AppendLayers(base, Layer(test.added))))
		err := inside.CheckAdded(platform(test.platform), func(layer int) bool { return layer > 0 })
		Equal(t, name, finding(err), test.want)
	}
}

func TestCheckEntrypoint(t *testing.T) {
	starting := func(args ...string) v1.Config { return v1.Config{Entrypoint: args} }
	app := starting("/app")
	for name, test := range map[string]struct {
		platform   string
		config     v1.Config
		files      files
		code, want string
	}{
		"none":   {files: files{foreign("app")}},
		"static": {config: app, files: files{native("app")}, code: "arm64 ELF"},
		"a command on the default PATH": {
			config: v1.Config{Cmd: []string{"app"}},
			files:  files{text("usr/local/bin/app/", ""), native("usr/bin/app"), foreign("bin/app")},
			code:   "arm64 ELF",
		},
		"the last PATH": {
			config: v1.Config{Cmd: []string{"app"}, Env: []string{"PATH=/bin", "PATH=/opt"}},
			files:  files{foreign("bin/app"), native("opt/app")},
			code:   "arm64 ELF",
		},
		"in the working folder": {
			config: v1.Config{Entrypoint: []string{"./app"}, Cmd: []string{"serve"}, WorkingDir: "/srv"},
			files:  files{native("srv/app")},
			code:   "arm64 ELF",
		},
		"absent":    {config: app, want: "its entrypoint /app is not in the image"},
		"only text": {config: app, files: files{text("app", "hello")}, want: "its entrypoint /app is not a program"},
		"foreign": {
			config: app, files: files{foreign("app")},
			code: "amd64 ELF", want: "its entrypoint /app is amd64 ELF code",
		},
		"not executable": {
			config: app, files: files{notExecutable(native("app"))},
			code: "arm64 ELF", want: "its entrypoint /app is not executable",
		},
		"a script": {config: app, files: files{text("app", "#! /bin/sh -e\n"), native("bin/sh")}, code: "arm64 ELF"},
		"a foreign interpreter": {
			config: app, files: files{text("app", "#!/bin/sh\n"), foreign("bin/sh")},
			code: "amd64 ELF", want: "the interpreter /bin/sh of /app is amd64 ELF code",
		},
		"a script with CRLF": {
			config: app, files: files{text("app", "#!/bin/sh\r\n"), native("bin/sh")},
			want: `the interpreter /bin/sh\r of /app is not in the image`,
		},
		"its own interpreter": {
			config: app, files: files{text("app", "#!/app\n")}, want: "its entrypoint is a loop of interpreters",
		},
		"dynamic": {config: app, files: files{dynamic("app"), native(glibc)}, code: "arm64 ELF"},
		"no loader": {
			config: app, files: files{dynamic("app")},
			code: "arm64 ELF", want: "/app is dynamically linked, and its loader " + glibc + " is not in the image",
		},
		"a foreign loader": {
			config: app, files: files{dynamic("app"), foreign(glibc)},
			code: "arm64 ELF", want: "the loader " + glibc + " of /app is amd64 ELF code",
		},
		"a Windows path": {
			platform: windows, config: starting(`C:\Tools\APP`),
			files: files{notExecutable(text("Files/tools/app.exe", PE("amd64")))}, code: "amd64 PE",
		},
		"a batch file":   {platform: windows, config: starting(`\a.cmd`), files: files{text("Files/a.cmd", "dir")}},
		"a command line": {platform: windows, config: starting("cmd /c dir")},
		"absent on Windows": {
			platform: windows, config: starting("app"), want: "its entrypoint app is not in the image",
		},
	} {
		p := cmp.Or(test.platform, linux)
		code, err := look(t, Image(p, test.files...)).CheckEntrypoint(test.config, platform(p))
		Equal(t, name, finding(err), test.want)
		got := ""
		if code != nil {
			got = code.String()
		}
		Equal(t, name+": code", got, test.code)
	}
}

func TestCheckLinked(t *testing.T) {
	const (
		musl   = "/lib/ld-musl-aarch64.so.1"
		noLibz = "/app is dynamically linked, and the image has no libz.so.1 for linux/arm64"
	)
	for name, test := range map[string]struct {
		loader, library   string
		files             files
		env               []string
		outOfTheWay, want string
	}{
		"in a usual folder": {files: files{native("usr/lib/aarch64-linux-gnu/libz.so.1")}},
		"behind a link":     {files: files{symlink("lib/libz.so.1", "/opt/z"), native("opt/z")}},
		"elsewhere":         {files: files{native("opt/libz.so.1")}, outOfTheWay: "/opt/libz.so.1"},
		"here and there":    {files: files{native("lib/libz.so.1"), native("opt/libz.so.1")}},
		"on the path":       {files: files{native("opt/libz.so.1")}, env: []string{"LD_LIBRARY_PATH=/x:/opt"}},
		"absent":            {want: noLibz},
		"foreign":           {files: files{foreign("lib/libz.so.1")}, want: noLibz},
		"a dangling link":   {files: files{symlink("lib/libz.so.1", "gone")}, want: noLibz},
		"musl's own libc":   {loader: musl, library: "libc.so", files: files{native(musl)}},
		"no loader": {
			loader: musl, want: "/app is dynamically linked, and its loader " + musl + " is not in the image",
		},
	} {
		inside := look(t, Image(linux, append(test.files, native(glibc))...))
		loader, libraries := cmp.Or(test.loader, glibc), []string{cmp.Or(test.library, "libz.so.1")}
		outOfTheWay, err := inside.CheckLinked("/app", loader, libraries, v1.Config{Env: test.env}, platform(linux))
		Equal(t, name, finding(err), test.want)
		Equal(t, name+": out of the way", strings.Join(outOfTheWay, " "), test.outOfTheWay)
	}
}

func TestMachineCode(t *testing.T) {
	Equal(t, "among scripts", look(t, Image(linux, text("run", "#!/bin/sh\n"))).MachineCode(), "")
	Equal(t, "in a library", look(t, Image(linux, foreign("z.so"))).MachineCode(), "amd64 ELF code, such as /z.so")
}

func TestAVendorsLayerProvesNothing(t *testing.T) {
	vendors := static.NewLayer([]byte("never read"), types.DockerForeignLayer)
	inside := look(t, Must(mutate.AppendLayers(Image(windows), vendors)))
	Equal(t, "machine code", inside.MachineCode(), "layers that cannot be read")
	_, err := inside.CheckEntrypoint(v1.Config{Cmd: []string{"cmd.exe"}}, platform(windows))
	Equal(t, "an entrypoint that may be in it", finding(err), "")
}

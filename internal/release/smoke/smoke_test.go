package smoke

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

var here = platforms.Platform{OS: "linux", Arch: runtime.GOARCH}

func TestCommand(t *testing.T) {
	img := Image("linux/amd64",
		Entry{Name: "bin/static", Content: ELF("amd64", "")},
		Entry{Name: "bin/sh", Link: "static"},
		Entry{Name: "bin/dynamic", Content: ELF("amd64", "/lib/ld.so")},
		Entry{Name: "bin/script", Content: "#!/bin/sh\n"},
		Entry{Name: "lib/"},
		Entry{Name: "lib/ld.so", Content: ELF("amd64", "")},
	)
	inside := Must(verify.NewInspector(fixture.Cache(t), 0).Look(t.Context(), img))
	for _, c := range []struct{ program, entrypoint, want string }{
		{program: "/bin/static", want: "[/r/bin/static] <nil>"},
		{program: "/bin/sh", want: "[/r/bin/static] <nil>"},
		{entrypoint: "/bin/sh", want: "[/r/bin/sh] <nil>"},
		{entrypoint: "script", want: "[/r/bin/sh /r/bin/script] <nil>"},
		{program: "/bin/dynamic", want: "[/r/lib/ld.so --library-path /r/lib /r/bin/dynamic] <nil>"},
		{program: "/bin/none", want: "[] the image has no program /bin/none"},
		{want: "[] the image has no entrypoint"},
	} {
		test := Test{Target: record.Target{Platform: Must(platforms.Parse("linux/amd64"))}, Program: c.program}
		args, _, err := test.command(inside, v1.Config{Entrypoint: strings.Fields(c.entrypoint)}, "/r")
		Equal(t, c.program+c.entrypoint, fmt.Sprint(args, err), c.want)
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		script, expect string
		timeout        time.Duration
		want           string
	}{
		{"echo v1", "v1", time.Minute, "<nil>"},
		{"echo v1 >&2; head -c 100000 /dev/zero", "v1", time.Minute, "<nil>"},
		{"echo v2", "v1", time.Minute, "its output does not hold \"v1\"\n  v2"},
		{"echo v1; exit 4", "v1", time.Minute, "exit status 4"},
		{"sleep 600", "", time.Millisecond, "did not finish within 1ms"},
	} {
		test := Test{Smoke: config.Smoke{Expect: c.expect, Timeout: c.timeout}}
		Contains(t, fmt.Sprint(test.run(t.Context(), t.TempDir(), []string{"sh", "-c", c.script}, nil)), c.want)
	}
}

func TestWithoutAnEmulator(t *testing.T) {
	t.Setenv("PATH", "")
	foreign := record.Target{Platform: platforms.Platform{OS: "linux", Arch: "mips"}}
	windows := record.Target{Platform: platforms.Platform{OS: "windows", Arch: "amd64"}}
	required, optional := config.Smoke{}, config.Smoke{Optional: true}

	Contains(t, fmt.Sprint(CheckHost([]config.Target{{Target: foreign, Smoke: &required}})), "needs qemu-mips")
	Check(t, CheckHost([]config.Target{
		{Target: foreign},
		{Target: foreign, Smoke: &optional},
		{Target: windows, Smoke: &required},
		{Target: record.Target{Platform: here}, Smoke: &required},
	}))

	_, err := Test{Target: foreign}.Run(t.Context(), nil)
	Contains(t, fmt.Sprint(err), "needs qemu-mips")
	skipped := Must(Test{Target: foreign, Smoke: optional}.Run(t.Context(), nil))
	Equal(t, "outcome", skipped, record.Smoke{Target: foreign, Note: "there is no emulator"})
}

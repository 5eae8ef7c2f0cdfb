package bundle_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestNamesThatWindowsCannotUnpack(t *testing.T) {
	for names, want := range map[string]string{
		"/docs /docs/a.b.txt /console /.x": "<nil>",
		"/docs/a:b":                        `its ":"`,
		"/what?":                           `its "?"`,
		"/end.":                            `its "."`,
		"/docs/Aux.txt":                    "names a device",
		"/com1":                            "names a device",
		"/README /readme":                  "differs only in case",
	} {
		Contains(t, fmt.Sprint(bundle.CheckForWindows(strings.Fields(names))), want)
	}
}

func TestDescribeFindsCompletionsAndManualPages(t *testing.T) {
	files := []manifest.File{{Path: "/man/link.1", Mode: fs.ModeSymlink}, {Path: "/completions", Mode: fs.ModeDir}}
	for name := range strings.FieldsSeq(`completions/ctl.bash completions/_ctl share/completion/fish/ctl
		completions/ctl.ps1 scripts/setup.bash ctl.1 manpages/ctl-get.8.gz lib/libx.so.1 libx.so.1 notes-1.2`) {
		files = append(files, manifest.File{Path: "/" + name})
	}
	found := bundle.Describe(files)
	const want = "map[completions/_ctl:zsh completions/ctl.bash:bash share/completion/fish/ctl:fish]"
	Equal(t, "completions", fmt.Sprint(found.Completions), want)
	Equal(t, "manual pages", fmt.Sprint(found.ManPages), "[ctl.1 manpages/ctl-get.8.gz]")
}

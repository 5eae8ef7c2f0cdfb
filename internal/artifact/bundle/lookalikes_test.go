package bundle_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestDescribeLeavesOutLookalikes(t *testing.T) {
	var files []manifest.File
	for name := range strings.FieldsSeq(`completions/bash/README.md completions/zsh/LICENSE completions/zsh/install.sh
		completions/bashful.zsh completions/bashful.ps1 completions/bash/ctl.sh completions/zsh_autocomplete
		docs/upgrade-1.2 docs/changes-v1.1.gz CHANGES-2.1 man/base64.1 man/de/ctl.1 man/ctl.1`) {
		files = append(files, manifest.File{Path: "/" + name})
	}
	found := bundle.Describe(files)
	const want = "map[completions/bash/ctl.sh:bash completions/bashful.zsh:zsh completions/zsh_autocomplete:zsh]"
	Equal(t, "completions", fmt.Sprint(found.Completions), want)
	Equal(t, "manual pages", fmt.Sprint(found.ManPages), "[man/base64.1 man/de/ctl.1 man/ctl.1]")
}

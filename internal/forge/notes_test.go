package forge_test

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/forge"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestASubjectThatIsCutSaysSo(t *testing.T) {
	fits := strings.Repeat("é", 150)
	commits := []version.Commit{{Hash: "a", Subject: fits}, {Hash: "b", Subject: fits + " and more"}}
	Contains(t, forge.Changes(version.History{Commits: commits}, nil), "- a "+fits+"\n", "- b "+fits+"…\n")
}

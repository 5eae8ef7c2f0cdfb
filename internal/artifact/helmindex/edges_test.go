package helmindex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/helmindex"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAChartsVersionsMustBeAList(t *testing.T) {
	for _, entries := range []string{"{app: 1.0.0}", "{other: &list [], app: *list}"} {
		_, err := helmindex.Parse([]byte("apiVersion: v1\nentries: " + entries))
		Contains(t, fmt.Sprint(err), "must hold a list for each chart")
	}
	index := with(t, Must(helmindex.Parse([]byte("apiVersion: v1\nentries:\n  app:\n"))), "app", "1.0.0")
	Contains(t, string(Must(index.Bytes())), "version: 1.0.0")
}

// Helm reads YAML 1.1, in which these words are booleans.
func TestTextStaysTextForHelm(t *testing.T) {
	ours, theirs := Must(helmindex.Parse(nil)), Must(helmindex.Parse(nil))
	const chart = `{"name": "on", "version": "1.0.0", "keywords": ["yes", "N", "nope"]}`
	Check(t, ours.Add(helmindex.Entry{Metadata: []byte(chart)}))
	theirs.Merge(Must(helmindex.Parse(Must(ours.Bytes()))))
	text := strings.ReplaceAll(string(Must(theirs.Bytes())), "'", `"`)
	Contains(t, text, `"on":`, `name: "on"`, `- "yes"`, `- "N"`, "- nope")
}

func TestAnEntrysVersionMayStartWithAV(t *testing.T) {
	index := Must(helmindex.Parse([]byte(`{apiVersion: v1, entries: {app: [{version: v1.0.0, digest: "sha256:a"}]}}`)))
	Equal(t, "its digest", fmt.Sprint(index.Digest("app", "1.0.0")), "atrue")
}

package helmindex_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/helmindex"

	"go.yaml.in/yaml/v4"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const existing = `# served by the docs team
apiVersion: v1
entries:
  app:
  - name: app
    version: 1.10.0
    digest: ten
    own: kept
  - name: app
    version: 1.2.0
    digest: two
  other:
  - name: other
    version: 1.9.0
generated: "2030-01-01T00:00:00Z"
`

func with(t *testing.T, index helmindex.Index, name, version string) helmindex.Index {
	ours := Must(helmindex.Parse(nil))
	const form = `{"name": %q, "version": %q, "appVersion": "1.20", "description": "a: #b"}`
	entry := helmindex.Entry{URL: "https://example.com/a.tgz", SHA256: "123", Created: time.Unix(9, 0)}
	entry.Metadata = fmt.Appendf(nil, form, name, version)
	Check(t, ours.Add(entry))
	index.Merge(Must(helmindex.Parse(Must(ours.Bytes()))))
	return index
}

func TestAnEntryComesAndGoesAndNothingElseChanges(t *testing.T) {
	index := with(t, with(t, Must(helmindex.Parse([]byte(existing))), "app", "1.9.0"), "new", "1.0.0")
	text := Must(with(t, index, "app", "1.9.0").Bytes())
	var read struct {
		Entries map[string][]struct{ Version string }
	}
	Check(t, yaml.Unmarshal(text, &read))
	const want = "map[app:[{1.10.0} {1.9.0} {1.2.0}] new:[{1.0.0}] other:[{1.9.0}]]"
	Equal(t, "the entries", fmt.Sprint(read.Entries), want)
	Contains(t, strings.ReplaceAll(string(text), "'", `"`), `appVersion: "1.20"`, `digest: "123"`, `"a: #b"`)

	index = Must(helmindex.Parse(text))
	Equal(t, "its digest", fmt.Sprint(index.Digest("app", "1.9.0")), "123true")
	index.Remove("app", "1.9.0")
	index.Remove("new", "1.0.0")
	Equal(t, "the index", string(Must(index.Bytes())), existing)
}

func TestEmptyIndexes(t *testing.T) {
	empty := []string{"", "\n", "apiVersion: v1\nentries: {}\n", "\ufeffapiVersion: v1\r\nentries: null\r\n"}
	for _, text := range empty {
		index := with(t, Must(helmindex.Parse([]byte(text))), "app", "1.0.0")
		Contains(t, string(Must(index.Bytes())), "entries:\n  app:\n  - name: app")
	}
}

func TestWhatIsNoIndex(t *testing.T) {
	const head = "apiVersion: v1\nentries: "
	for _, text := range []string{"<html>", "# nothing", "a: [", head + "[a]", head + "{a: {b: c}}"} {
		_, err := helmindex.Parse([]byte(text))
		Contains(t, fmt.Sprint(err), "it is no Helm index")
	}
}

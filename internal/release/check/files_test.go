package check_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// remarks runs checks, and words the findings that are not OK.
func remarks(t *testing.T, checks []check.Check) string {
	var words []string
	for _, f := range Must(check.Run(t.Context(), checks, nil)) {
		if f.Result != check.OK {
			words = append(words, fmt.Sprint(f.Result, ": ", f.Kind, " ", f.Name))
		}
	}
	return strings.Join(words, "; ")
}

// verifier runs a stand-in for cosign, which accepts only a bundle that says "good".
func verifier(t *testing.T) *cosign.Verifier {
	dir := t.TempDir()
	Write(t, dir, Files{"cosign": `#!/bin/sh
read -r bundle < "${2#--bundle=}"
echo "invalid signature" >&2
[ "$bundle" = good ]`})
	t.Setenv("PATH", dir)
	return Must(cosign.Tool{Registry: fixture.Client(t)}.Verifier([]string{"--key=k"}))
}

const (
	sums       = record.ChecksumsName
	bundle     = sums + record.SignatureSuffix
	unreadable = "the server fails"
)

// shelf is a record, and the files that a server has.
type shelf struct {
	release *record.Release
	served  map[string]string
}

func newShelf() shelf {
	s := shelf{release: &record.Release{Pushed: true}, served: map[string]string{}}
	s.release.Files = []record.File{
		record.NamedFile("tool", record.KindBinary),
		{Name: "tool.sha256", PageName: "tool.sha256", Kind: record.KindBinary, Checksum: true},
		record.NamedFile(sums, record.KindChecksums),
		{Name: bundle, PageName: bundle, Kind: record.KindSignature, Attestation: true},
	}
	s.forge("tool", "program")
	s.forge("tool.sha256", Sum("program")+"\n")
	s.forge(sums, Sum("program")+"  tool\n")
	s.forge(bundle, "good")
	return s
}

// forge changes a file, and its hash in the record.
func (s shelf) forge(name, content string) {
	i := slices.Index(record.Names(s.release.Files), name)
	s.release.Files[i].SHA256 = Sum(content)
	s.release.Files[i].Size = int64(len(content))
	s.served[name] = content
}

func (s shelf) unlist(name string) {
	s.release.Files = slices.DeleteFunc(s.release.Files, func(f record.File) bool { return f.Name == name })
}

func (s shelf) server() check.Server {
	download := func(_ context.Context, f record.File, read func(io.Reader) error) error {
		content, found := s.served[f.Name]
		switch {
		case !found:
			return fs.ErrNotExist
		case content == unreadable:
			return errors.New(unreadable)
		}
		return read(strings.NewReader(content))
	}
	return check.Server{Files: s.release.Files, Download: download}
}

func TestFiles(t *testing.T) {
	consumer := check.Consumer{Verifier: verifier(t)}
	const wrongList, unsigned = "mismatch: checksum list " + sums, "mismatch: signature " + sums
	for name, c := range map[string]struct {
		change func(shelf)
		want   string
	}{
		"whole":          {change: func(shelf) {}},
		"changed":        {change: func(s shelf) { s.served["tool"] = "PROGRAM" }, want: "mismatch: file tool"},
		"longer":         {change: func(s shelf) { s.served["tool"] += "!" }, want: "mismatch: file tool"},
		"missing":        {change: func(s shelf) { delete(s.served, "tool") }, want: "mismatch: file tool"},
		"unreadable":     {change: func(s shelf) { s.served["tool"] = unreadable }, want: "unreadable: file tool"},
		"not listed":     {change: func(s shelf) { s.forge(sums, "") }, want: wrongList},
		"one more line":  {change: func(s shelf) { s.forge(sums, s.served[sums]+Sum("")+"  more\n") }, want: wrongList},
		"a bad bundle":   {change: func(s shelf) { s.forge(bundle, "bad") }, want: unsigned},
		"no bundle":      {change: func(s shelf) { s.unlist(bundle) }, want: unsigned},
		"no list":        {change: func(s shelf) { s.unlist(sums) }, want: unsigned},
		"another bundle": {change: func(s shelf) { s.served[bundle] = "good\n" }, want: "mismatch: file " + bundle},
		"changed in the record too": {
			change: func(s shelf) { s.forge("tool", "PROGRAM") },
			want:   "mismatch: file tool.sha256; " + wrongList,
		},
	} {
		s := newShelf()
		c.change(s)
		Equal(t, name, remarks(t, consumer.Files(s.release, s.server())), c.want)
	}
}

func TestAnEarlierBundleOnAPagePassesOnlyIfCosignJudgesIt(t *testing.T) {
	s := newShelf()
	s.served[bundle] = "good\n"
	page := s.server()
	page.IsPage = true
	withKey := check.Consumer{Verifier: verifier(t)}
	Equal(t, "with a key", remarks(t, withKey.Files(s.release, page)), "note: file "+bundle)
	Equal(t, "without", remarks(t, check.Consumer{}.Files(s.release, page)), "mismatch: file "+bundle)
}

func TestATwinsProvenanceOnAPagePassesOnlyForTheSameFilesAndCommit(t *testing.T) {
	const name = "provenance.intoto.json"
	s := newShelf()
	s.release.Commit = "c0ffee"
	ours := record.File{Name: name, PageName: name, Kind: record.KindProvenance, Attestation: true, SHA256: Sum("ours")}
	s.release.Files = append(s.release.Files, ours)
	twins := string(attest.FilesProvenance(s.release, attest.Run{CI: "https://ci.test/2"}).JSON())
	for served, want := range map[string]string{
		twins: "note",
		strings.Replace(twins, "c0ffee", "decade", 1):                      "mismatch",
		strings.Replace(twins, s.release.Files[0].SHA256, Sum("other"), 1): "mismatch",
		"{}": "mismatch",
	} {
		s.served[name] = served
		page := s.server()
		page.IsPage = true
		Equal(t, "the remarks", remarks(t, check.Consumer{}.Files(s.release, page)), want+": file "+name)
	}
}

func TestDownloadURL(t *testing.T) {
	s := newShelf()
	statuses := map[string]int{"tool.sha256": http.StatusNotFound, bundle: http.StatusForbidden}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/v1/")
		if status, fails := statuses[name]; fails {
			w.WriteHeader(status)
		}
		_, _ = io.WriteString(w, s.served[name])
	}))
	defer server.Close()
	s.release.Downloads.URL = server.URL + "/v1"
	got := remarks(t, check.Consumer{}.DownloadURL(s.release, network.Policy{}))
	Equal(t, "the remarks", got, "mismatch: file tool.sha256; unreadable: file "+bundle)
}

func TestTheSignatureOfEachFile(t *testing.T) {
	consumer := check.Consumer{Verifier: verifier(t)}
	const name = "tool" + record.SignatureSuffix
	for _, c := range []struct {
		kind          record.Kind
		content, want string
	}{
		{record.KindFileSignature, "good", ""},
		{record.KindFileSignature, "bad", "mismatch: signature tool"},
		{record.KindResult, "made by the user's own command, with another key", ""},
	} {
		s := newShelf()
		f := record.NamedFile(name, c.kind)
		f.Attestation = c.kind == record.KindFileSignature
		s.release.Files = append(s.release.Files, f)
		s.forge(name, c.content)
		if f.IsListed() {
			s.forge(sums, s.served[sums]+Sum(c.content)+"  "+name+"\n")
		}
		Equal(t, "a bundle that is "+c.content, remarks(t, consumer.Files(s.release, s.server())), c.want)
	}
}

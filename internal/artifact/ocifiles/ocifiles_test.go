package ocifiles_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/ocifiles"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheLayersOfEachType(t *testing.T) {
	const revision = "org.opencontainers.image.revision"
	commit := strings.Repeat("c", 40)
	two := record.Tree{"a.json": []byte("{}"), "b/c.json": []byte("[]")}
	for _, c := range []struct {
		kind  string
		files record.Tree
		want  string
	}{
		{"flux", two, "v1@sha1:" + commit + " application/vnd.cncf.flux.content.v1.tar+gzip  1f8b"},
		{"application/json", two, commit + " application/json a.json 7b7d application/json b/c.json 5b5d"},
		{"a/b.tar+gzip", two, commit + " a/b.tar+gzip rules.tar.gz 1f8b"},
		{"a/b.tar+gzip", record.Tree{"own.tgz": []byte("00")}, commit + " a/b.tar+gzip rules.tar.gz 3030"},
	} {
		annotations := map[string]string{"org.opencontainers.image.version": "v1", revision: commit}
		spec := record.ArtifactSpec{Name: "rules", Type: c.kind, Annotations: annotations}
		parcel := Must(ocifiles.Pack(c.files, spec, time.Unix(1, 0)))
		got := parcel.Annotations[revision]
		for _, l := range parcel.Layers {
			got += fmt.Sprintf(" %s %s %.2x", l.MediaType, l.Annotations["org.opencontainers.image.title"], l.Content)
		}
		Equal(t, c.kind, got, c.want)
		Equal(t, "the spec's revision", annotations[revision], commit)
	}
}

func TestTooManyLayers(t *testing.T) {
	files := record.Tree{}
	for i := range 101 {
		files[fmt.Sprint(i)] = nil
	}
	_, err := ocifiles.Pack(files, record.ArtifactSpec{Type: "text/plain"}, time.Time{})
	Contains(t, fmt.Sprint(err), "101 files", "tar+gzip")
}

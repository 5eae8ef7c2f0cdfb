package config

import (
	"cmp"
	"io"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/viaduct-build/viaduct/internal/oci/tarball"
	"github.com/viaduct-build/viaduct/internal/record"
)

// archiveOutput returns the kind that writes the image to a file for "docker load".
func archiveOutput() outputKind {
	return outputKind{name: "archive", needsImage: true, plan: planArchive}
}

func planArchive(t *plannedTarget) {
	usual := t.name + "-" + t.platform.Slug() + ".tar.gz"
	file := t.file(path.Join("images", usual), record.KindArchive)
	file.PageName = usual
	if key := t.settings.Archive.Name; key.set() {
		file = t.file(t.archiveName(key), record.KindArchive)
		t.taken.takeChosenFile(file.Name, t.String(), key.At)
	} else {
		t.taken.takeFile(file.Name, t.String(), t.component.At)
	}
	file.Platform = t.platform // each Windows version has an image of its own

	writeTarball := tarball.WriteCompressed
	if strings.HasSuffix(file.Name, ".tar") {
		writeTarball = tarball.Write
	}
	repository, tag := t.nameInArchive()
	content := func(m Materials) (Content, error) {
		write := func(w io.Writer) error { return writeTarball(w, m.Image, repository, cmp.Or(tag, m.VersionTag)) }
		return Content{Write: write}, nil
	}
	t.Outputs = append(t.Outputs, &Output{File: file, Make: content})
}

func (s scope) archiveName(key text) string {
	name := strings.TrimSpace(s.text(key))
	if strings.HasSuffix(name, ".tar") || strings.HasSuffix(name, ".tgz") {
		return name
	}
	whole := withExtension(name, ".tar.gz")
	if whole != name {
		s.checkNoOtherFormat(name, key.At)
	}
	return whole
}

// nameInArchive returns the name under which the image is loaded. An empty tag stands for the version.
func (t *plannedTarget) nameInArchive() (repository, tag string) {
	key := t.settings.Archive.Image
	if !key.set() {
		if t.Repository == record.Bare {
			return strings.ToLower(t.name), ""
		}
		return t.Repository, ""
	}
	repository, ok := t.expand(key)
	repository = strings.TrimSpace(repository)
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository, tag = repository[:colon], t.tag(repository[colon+1:], key.At)
	}
	if _, err := name.NewRepository(repository); err != nil && ok {
		t.problem(key.At, "%.200q cannot name an image; write it as registry.example.com/app:TAG", repository)
	}
	return repository, tag
}

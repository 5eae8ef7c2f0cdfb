package config

import (
	"io"
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/tarball"
	"github.com/viaduct-build/viaduct/internal/record"
)

// archiveOutput returns the kind that writes the image to a file for "docker load".
func archiveOutput() outputKind {
	return outputKind{name: "archive", needsImage: true, plan: planArchive}
}

func planArchive(t *plannedTarget) {
	name := t.name + "-" + t.platform.Slug() + ".tar.gz"
	file := record.File{
		Name:      path.Join("images", name),
		PageName:  name,
		Kind:      record.KindArchive,
		Component: t.name,
		Platform:  t.platform,
	}
	t.taken.takeFile(file.Name, t.String(), t.component.At)
	repository := t.Repository
	if repository == record.Bare {
		repository = strings.ToLower(t.name)
	}
	content := func(m Materials) (Content, error) {
		write := func(w io.Writer) error { return tarball.WriteCompressed(w, m.Image, repository, m.VersionTag) }
		return Content{Write: write}, nil
	}
	t.Outputs = append(t.Outputs, &Output{File: file, Make: content})
}

package record

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// Templates holds the sources of the charts, artifacts and rendered assets. They contain image references, so a
// promotion to another registry renders them again.
type Templates struct {
	Charts    []ChartSpec    `json:"charts,omitempty"`
	Artifacts []ArtifactSpec `json:"artifacts,omitempty"`
	Assets    []AssetSpec    `json:"assets,omitempty"`
}

// IsZero reports whether there is nothing to make.
func (r Templates) IsZero() bool { return r.InRegistry()+len(r.Assets) == 0 }

// InRegistry returns the number of charts and artifacts.
func (r Templates) InRegistry() int { return len(r.Charts) + len(r.Artifacts) }

func (r Templates) clone() Templates {
	r.Assets = slices.Clone(r.Assets)
	r.Charts = cloneEach(r.Charts, func(c ChartSpec) ChartSpec {
		c.Tags = slices.Clone(c.Tags)
		c.Values = maps.Clone(c.Values)
		c.AddValues = maps.Clone(c.AddValues)
		return c
	})
	r.Artifacts = cloneEach(r.Artifacts, func(a ArtifactSpec) ArtifactSpec {
		a.Tags = slices.Clone(a.Tags)
		a.Annotations = maps.Clone(a.Annotations)
		return a
	})
	return r
}

// AssetSpec is a file to render.
type AssetSpec struct {
	Name   string `json:"name"`
	Source string `json:"source"` // the hash of its Tree
}

// File returns the rendered asset, as it is planned.
func (a AssetSpec) File() File { return NamedFile(a.Name, KindRendered) }

// Tree is the files that something is made from, by their paths. Its JSON form is stored as a source.
type Tree map[string][]byte

// MaxTree is the most that the files of a Tree hold between them.
const MaxTree = 64 << 20

// Size returns the number of bytes in its files.
func (t Tree) Size() (size int) {
	for _, content := range t {
		size += len(content)
	}
	return size
}

// Encode returns the stored form.
func (t Tree) Encode() []byte {
	data, _ := json.Marshal(t) // bytes always can be
	return data
}

// SourceName returns where a source lies in a release's folder.
func SourceName(sha256 string) string { return path.Join(SourcesDir, sha256) }

// WithoutDerived returns a copy of the record without the charts and rendered assets, and without the checksums and
// attestations that cover them.
func (r *Release) WithoutDerived() *Release {
	plain := r.Clone()
	if !r.Templates.IsZero() {
		plain.Files = slices.DeleteFunc(plain.Files, File.IsDerived)
		plain.Artifacts = nil
	}
	return plain
}

// Downloads says where a release's files are served.
type Downloads struct {
	URL  string `json:"url"`            // of the folder that holds them
	Page bool   `json:"page,omitempty"` // they have the names that a page gives them
}

// Remade names the parts that a promotion makes again, for use in a message. It returns "" if there are none.
func (r *Release) Remade() string {
	switch {
	case !r.Templates.IsZero():
		return "each chart, artifact and rendered file"
	case r.Payload != nil:
		return "the payload"
	}
	return ""
}

// About is what packages and package managers say of a project.
type About struct {
	Description string `json:"description,omitempty"`
	Homepage    string `json:"homepage,omitempty"`
	License     string `json:"license,omitempty"`
	Maintainer  string `json:"maintainer,omitempty"`
}

// Summary returns the first line of the description.
func (a About) Summary() string {
	first, _, _ := strings.Cut(a.Description, "\n")
	return strings.TrimSpace(first)
}

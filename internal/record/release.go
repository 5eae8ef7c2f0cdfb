// Package record defines what Viaduct stores: the release record, and the shard
// records that it is joined from. These are stored formats. A field may be
// added; none may change its meaning.
package record

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/version"
	"github.com/viaduct-build/viaduct/platforms"
)

// Schema is the version of the formats in this package.
const Schema = 1

// AnnotationCommitTime breaks ties between releases. The standard "created"
// annotation cannot, because SOURCE_DATE_EPOCH overrides it.
const AnnotationCommitTime = "build.viaduct.commit-time"

// Source says what a release was made from.
type Source struct {
	Version    string    `json:"version"`
	Commit     string    `json:"commit"`
	CommitTime time.Time `json:"commitTime"`
	Edits      string    `json:"edits,omitempty"` // a hash of a dirty tree's changes
	Profile    string    `json:"profile,omitempty"`
	Config     string    `json:"config"` // the digest of build.yaml's settings
}

var versionPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$`)

// ValidVersion reports whether a version can name a folder and, but for any "+", a tag.
func ValidVersion(version string) bool { return versionPattern.MatchString(version) }

// Rank returns what orders this release among others.
func (s Source) Rank() version.Release {
	return version.Release{Version: s.Version, CommitTime: s.CommitTime}
}

// Folder returns the release's folder in a store.
func (s Source) Folder() string {
	if s.Profile == "" {
		return s.Version
	}
	return path.Join(s.Version, "profiles", s.Profile)
}

// RecordKey returns where the release's record lies in a store.
func (s Source) RecordKey() string { return path.Join(s.Folder(), "release.json") }

// FileKey returns where f lies in a store once it is released.
func (s Source) FileKey(f File) string { return path.Join(s.Folder(), f.Name) }

// StagedKey returns where f waits in a store until then.
func (s Source) StagedKey(f File) string { return path.Join(s.Folder(), ".staged", f.SHA256) }

// Release is release.json.
type Release struct {
	Schema int `json:"schema"`
	Source
	Complete   bool               `json:"complete"`
	Pushed     bool               `json:"pushed"` // false: the images are in the OCI layout beside the record
	Registry   string             `json:"registry,omitempty"`
	Go         Toolchain          `json:"go,omitzero"`
	Bases      map[string]v1.Hash `json:"bases,omitempty"`
	Components []Component        `json:"components"`
	Payload    *Component         `json:"payload,omitempty"`
	Signer     string             `json:"signer,omitempty"` // tells apart the keys that may have signed the checksums
	Smoke      []Smoke            `json:"smoke,omitempty"`
	Files      []File             `json:"files,omitempty"`
	Markers    []Marker           `json:"markers,omitempty"`
}

// Indexes returns the components, and then any payload.
func (r *Release) Indexes() []Component {
	if r.Payload == nil {
		return r.Components
	}
	return append(slices.Clip(r.Components), *r.Payload)
}

// Smoke is the outcome of one target's smoke test. A failure is never recorded, since it stops the release.
type Smoke struct {
	Target
	Ran  bool   `json:"ran"`
	Note string `json:"note"` // how it ran, or why it did not
}

// Toolchain is the part of the Go environment that changes binaries.
type Toolchain struct {
	Version    string `json:"version"`
	Flags      string `json:"GOFLAGS,omitempty"`
	Experiment string `json:"GOEXPERIMENT,omitempty"`
	FIPS140    string `json:"GOFIPS140,omitempty"`
}

// Component is one index.
type Component struct {
	Name       string   `json:"name"`
	Repository string   `json:"repository"`
	Digest     v1.Hash  `json:"digest"`
	Tags       []string `json:"tags"`
	Images     []Image  `json:"images"`
}

// Pinned returns repo@digest.
func (c Component) Pinned() string { return c.Repository + "@" + c.Digest.String() }

// Reference returns repo:tag@digest, with the first tag if there is one.
func (c Component) Reference() string {
	if len(c.Tags) == 0 {
		return c.Pinned()
	}
	return c.Repository + ":" + c.Tags[0] + "@" + c.Digest.String()
}

// Subject is a manifest that things can be attached to.
type Subject struct {
	Repository string
	Digest     v1.Hash
}

func (s Subject) String() string { return s.Repository + "@" + s.Digest.String() }

// Subjects returns the index, and each image in every repository that holds it.
func (c Component) Subjects() []Subject {
	subjects := []Subject{{c.Repository, c.Digest}}
	for _, img := range c.Images {
		for _, repository := range append([]string{c.Repository}, img.OtherRepositories(c)...) {
			subjects = append(subjects, Subject{repository, img.Digest})
		}
	}
	return subjects
}

// Image is one entry of an index.
type Image struct {
	Platform platforms.Platform `json:"platform"` // with the base's full Windows version
	Digest   v1.Hash            `json:"digest"`
	Size     int64              `json:"size"`  // of the manifest
	Bytes    int64              `json:"bytes"` // of the layers, compressed
	Base     string             `json:"base"`
	Reads    []string           `json:"reads,omitempty"` // the keys, in the release's bases, of all the images that went into it
	ArchTags []Name             `json:"archTags,omitempty"`
	Programs []Program          `json:"programs,omitempty"`
}

// IsFor reports whether the image is a target's, whose platform may leave out the Windows revision.
func (img Image) IsFor(p platforms.Platform) bool {
	return img.Platform.Variant == p.Variant && p.Runs(img.Platform)
}

// OtherRepositories returns where the image's own tags put it, beside its component's repository.
func (img Image) OtherRepositories(c Component) (repositories []string) {
	for _, name := range img.ArchTags {
		if name.Repository != c.Repository && !slices.Contains(repositories, name.Repository) {
			repositories = append(repositories, name.Repository)
		}
	}
	return repositories
}

// Name is a tag in a repository.
type Name struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
}

func (n Name) String() string { return n.Repository + ":" + n.Tag }

// Program describes a binary well enough for a later build to reuse it.
type Program struct {
	Path      string   `json:"path"`
	Key       string   `json:"key,omitempty"` // of its inputs; empty where they are not all known
	Digest    v1.Hash  `json:"digest"`
	Size      int64    `json:"size"`
	GoVersion string   `json:"goVersion"`
	Loader    string   `json:"loader,omitempty"`
	Libraries []string `json:"libraries,omitempty"`
	Layer     Layer    `json:"layer,omitzero"`
	Reused    bool     `json:"reused,omitempty"`
}

// Layer describes the layer that holds a program.
type Layer struct {
	Key    string  `json:"key"`
	Digest v1.Hash `json:"digest"`
	DiffID v1.Hash `json:"diffID"`
	Size   int64   `json:"size"`
}

// File is a file in the store.
type File struct {
	Name        string   `json:"name"` // below the release's folder
	SHA256      string   `json:"sha256"`
	Size        int64    `json:"size"`
	Component   string   `json:"component,omitempty"`
	Program     *Program `json:"program,omitempty"`     // for a raw binary
	Attestation bool     `json:"attestation,omitempty"` // an SBOM or a signature, which is no part of the content
}

// CompareFiles gives the order of a record's files.
func CompareFiles(a, b File) int { return strings.Compare(a.Name, b.Name) }

// ChecksumsName is the file that lists the hashes of a release's files.
const ChecksumsName = "SHA256SUMS"

// Marker is a small file that names a release.
type Marker struct {
	Name    string `json:"name"`
	Content string `json:"content"`
}

// MarkedVersion returns the version that a marker's content names.
func MarkedVersion(content string) string {
	content = strings.TrimRight(strings.TrimSpace(content), "/")
	return content[strings.LastIndexByte(content, '/')+1:]
}

// Differences lists where two releases differ in content: index digests and
// file hashes, and nothing else. The payload follows from those and the registry.
func (r *Release) Differences(other *Release) []string {
	ours, theirs := r.content(), other.content()
	var names []string
	for name, hash := range ours {
		if theirs[name] != hash {
			names = append(names, name)
		}
		delete(theirs, name)
	}
	names = slices.AppendSeq(names, maps.Keys(theirs))
	slices.Sort(names)
	return names
}

func (r *Release) content() map[string]string {
	content := map[string]string{}
	for _, c := range r.Components {
		content[c.Name] = c.Digest.Hex
	}
	for _, f := range r.Files {
		if !f.Attestation {
			content["file "+f.Name] = f.SHA256
		}
	}
	return content
}

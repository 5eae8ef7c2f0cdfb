package registry

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Reference names an image in a registry, or in a layout as oci:FOLDER[:NAME].
type Reference struct {
	Repository string // as written
	Layout     string
	Tag        string
	Digest     string
}

var (
	tagPattern  = regexp.MustCompile(`^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$`)
	pathPattern = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*$`)
	hashPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// ParseReference reads a reference. A layout's folder is taken relative to dir.
func ParseReference(text, dir string) (Reference, error) {
	var r Reference
	rest, digest, pinned := strings.Cut(text, "@")
	if pinned && !hashPattern.MatchString(digest) {
		// Not quoted: what stands before an "@" may be a password.
		return r, errors.New(`after the "@" of an image reference comes a digest: sha256: and 64 hex digits`)
	}
	r.Digest = digest
	if strings.Contains(rest, "://") {
		return r, fmt.Errorf("%q is a URL; an image reference starts with the host, without a scheme", text)
	}
	rest, local := strings.CutPrefix(rest, "oci:")
	if i := strings.LastIndexByte(rest, ':'); i > strings.LastIndexAny(rest, `/\`) {
		rest, r.Tag = rest[:i], rest[i+1:]
		if err := CheckTag(r.Tag); err != nil {
			return r, err
		}
	}
	if local {
		r.Layout = filepath.Clean(rest)
		if !filepath.IsAbs(rest) {
			r.Layout = filepath.Join(dir, rest)
		}
		return r, nil
	}
	repo, err := name.NewRepository(rest)
	if err != nil || CheckRepository(repo.RepositoryStr()) != nil {
		return r, fmt.Errorf("%q is not an image reference, such as example.com/team/app:1.2", text)
	}
	r.Repository = rest
	return r, nil
}

func (r Reference) String() string {
	name := r.Repository
	if r.Layout != "" {
		name = "oci:" + r.Layout
	}
	return name + separator(r.Tag) + r.Tag + separator(r.Digest) + r.Digest
}

// Identifier returns the digest or tag to ask the repository for.
func (r Reference) Identifier() string {
	if r.Layout != "" {
		return cmp.Or(r.Digest, r.Tag)
	}
	return cmp.Or(r.Digest, r.Tag, name.DefaultTag)
}

// Canonical spells r in full, so that two spellings of one image compare equal.
func (r Reference) Canonical() string {
	return cmp.Or(r.Layout, canonical(r.Repository)) + separator(r.Identifier()) + r.Identifier()
}

func separator(ref string) string {
	switch {
	case ref == "":
		return ""
	case isDigest(ref):
		return "@"
	}
	return ":"
}

func isDigest(ref string) bool { return strings.Contains(ref, ":") }

// CheckTag refuses what no registry takes as a tag.
func CheckTag(tag string) error {
	if !tagPattern.MatchString(tag) {
		const rule = `use at most 128 letters, digits, "_", "." and "-", and start with neither of the last two`
		return fmt.Errorf("%q is not a legal tag: %s", tag, rule)
	}
	return nil
}

// CheckRepository refuses what no registry takes as a repository's path.
func CheckRepository(path string) error {
	if !pathPattern.MatchString(path) || len(path) > 255 {
		const rule = `use lower-case letters and digits, joined by ".", "_", "-" or "/"`
		return fmt.Errorf("%q is not a legal repository name: %s", path, rule)
	}
	return nil
}

// CheckPrefix refuses a host, or a host and path, that no repository can stand under.
func CheckPrefix(prefix string) error {
	if strings.Contains(prefix, "@") {
		return errors.New(`a registry's name holds no credentials; use "docker login" or "podman login"`)
	}
	if _, rest, ok := strings.Cut(prefix, "://"); ok {
		return fmt.Errorf("a registry is named without a scheme; did you mean %q?", rest)
	}
	if _, err := ParseReference(prefix+"/app", ""); err == nil && prefix != "" {
		return nil
	}
	if lower := strings.ToLower(prefix); lower != prefix {
		return fmt.Errorf("registry %q must be in lower case; did you mean %q?", prefix, lower)
	}
	return fmt.Errorf("%q is not a registry, such as ghcr.io/acme", prefix)
}

// CheckPlace refuses a repository, by its full name, that its registry cannot have.
func CheckPlace(repository string) error {
	host, below, _ := strings.Cut(repository, "/")
	if below == "" {
		return fmt.Errorf("%s is a registry, and no repository; add a path, such as %[1]s/acme/app", repository)
	}
	repo, err := name.NewRepository(repository)
	if err != nil {
		return err
	}
	switch parts := strings.Count(repo.RepositoryStr(), "/") + 1; {
	case repo.RegistryStr() == name.DefaultRegistry && parts > 2:
		const cure = `for a chart, set "repository: ."`
		return fmt.Errorf("%s cannot be on Docker Hub, which takes only NAMESPACE/NAME; %s", repository, cure)
	case (host == "ghcr.io" || host == "quay.io") && parts < 2:
		return fmt.Errorf("%s cannot have %s: a repository there is OWNER/NAME", host, repository)
	}
	return nil
}

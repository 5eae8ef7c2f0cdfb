package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// names detects two outputs that want the same name.
type names struct {
	problems *Problems
	owners   map[string]string
	indexes  map[string]bool // the repositories that hold an index
}

func newNames(problems *Problems) names {
	return names{problems: problems, owners: map[string]string{}, indexes: map[string]bool{}}
}

// take reports whether owner is the first to want the name.
func (n names) take(kind, name, owner string, at Position) bool {
	first, taken := n.owners[kind+name]
	if !taken {
		n.owners[kind+name] = owner
	} else if first != owner {
		n.problems.Add(at, "%s and %s both have the %s %s", first, owner, kind, name)
	}
	return !taken
}

func (n names) takeFile(name, owner string, at Position) bool {
	return n.take("file", name, owner, at) && n.take("file", name+record.ChecksumSuffix, owner, at)
}

// takeIndex claims the repository and the tags of a component's index. Components may share a repository, but not a
// tag.
func (n names) takeIndex(c resolved, at Position) {
	owner := c.Name.Value
	if !n.indexes[c.repository] {
		n.take("repository", c.repository, owner, at)
	}
	n.indexes[c.repository] = true
	for _, tag := range c.tags {
		name := record.Name{Repository: c.repository, Tag: tag}.String()
		if first, taken := n.owners["name"+name]; taken && first != owner {
			const clash = `%s and %s both have the repository %s, and the tag %s; give one "image.tags" of its own`
			n.problems.Add(at, clash, first, owner, c.repository, tag)
			return
		}
		n.take("name", name, owner, at)
	}
}

func checkRepository(below string) error {
	if below == record.Bare {
		return nil
	}
	return registry.CheckRepository(below)
}

// markVariants marks the components whose --tag needs a suffix, because they share a repository with another component.
func markVariants(planned []record.ComponentSpec, components []resolved) {
	holders := map[string]int{}
	for _, c := range planned {
		holders[c.Repository] += min(c.Images(), 1)
	}
	hasPlainTag := map[string]bool{}
	for i, c := range planned {
		if c.Images() == 0 || holders[c.Repository] < 2 {
			continue
		}
		planned[i].Variant = components[i].Image.Tags != nil || hasPlainTag[c.Repository]
		hasPlainTag[c.Repository] = hasPlainTag[c.Repository] || !planned[i].Variant
	}
}

// plainFileName matches the file names that GitHub keeps. It renames any other file on a release page.
var plainFileName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*[A-Za-z0-9]$`)

const fileNameRule = `use letters and digits, with ".", "_", "+" or "-" between them`

var reservedFileNames = []string{
	record.FileName, record.ChecksumsName, record.ChecksumsName + ".sigstore.json",
	"provenance.intoto.json", "provenance.sigstore.json",
	record.ProfilesDir, record.ShardsDir, record.SourcesDir, record.PageDir, "images", "linux", "darwin", "windows",
}

// takeTopFile checks and claims the name of a file at the top of the release's folder.
func (n names) takeTopFile(name, owner string, at Position) bool {
	const longest = 200
	isSame := func(reserved string) bool { return strings.EqualFold(reserved, name) }
	switch {
	case !plainFileName.MatchString(name) || len(name) > longest:
		n.problems.Add(at, "%.220q cannot name a file of the release: %s", name, fileNameRule)
	case slices.ContainsFunc(reservedFileNames, isSame):
		n.problems.Add(at, "%s cannot name a file of the release: Viaduct uses that name itself", name)
	default:
		return n.takeFile(name, owner, at)
	}
	return false
}

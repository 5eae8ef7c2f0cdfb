package config

import (
	"path"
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
	const clash = "%s is a file of %s, and a folder of %s"
	if other, taken := n.owners["folder"+name]; taken {
		n.problems.Add(at, clash, name, owner, other)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if other, taken := n.owners["file"+dir]; taken {
			n.problems.Add(at, clash, dir, other, owner)
		}
		n.owners["folder"+dir] = owner
	}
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
var plainFileName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._+-]*[A-Za-z0-9])?$`)

const fileNameRule = `use letters and digits, with ".", "_", "+" or "-" between them`

var reservedFileNames = []string{
	record.FileName, record.ChecksumsName, record.ChecksumsName + ".sigstore.json",
	"provenance.intoto.json", "provenance.sigstore.json",
	record.ProfilesDir, record.ShardsDir, record.SourcesDir, record.PageDir, record.CommittedDir,
}

// takeChosenFile checks and claims a file's name that the user has chosen. It may hold folders.
func (n names) takeChosenFile(name, owner string, at Position) bool {
	const longest = 200
	parts := strings.Split(name, "/")
	isOdd := func(part string) bool { return !plainFileName.MatchString(part) }
	isSame := func(reserved string) bool { return strings.EqualFold(reserved, parts[0]) }
	switch {
	case slices.ContainsFunc(parts, isOdd) || len(name) > longest:
		n.problems.Add(at, "%.220q cannot name a file of the release: %s", name, fileNameRule)
	case slices.ContainsFunc(reservedFileNames, isSame):
		n.problems.Add(at, "%s cannot name a file of the release: Viaduct uses the name %s itself", name, parts[0])
	default:
		return n.takeFile(name, owner, at)
	}
	return false
}

// checksumsName returns the name of the list of checksums, or "" for the usual one.
func (p *Project) checksumsName(taken names) string {
	key := p.settings.Checksums.Name
	name := strings.TrimSpace(p.top().text(key))
	switch {
	case name == "" || name == record.ChecksumsName:
		return ""
	case strings.Contains(name, "/"):
		p.problems.Add(key.At, "the checksums name each file from the release's folder, so they cannot lie in another")
	default:
		taken.takeChosenFile(name, "the list of checksums", key.At)
	}
	return name
}

// checkPageNamesDiffer applies with and without a page, so that a local build finds what would stop the release.
func (p *Project) checkPageNamesDiffer(spec record.Spec) {
	owners := map[string]string{}
	for _, f := range slices.Concat(spec.Files(), spec.Attestations(), []record.File{spec.ChecksumList()}) {
		name := strings.ToLower(f.PageName)
		if first, taken := owners[name]; taken && p.err() == nil {
			const clash = "%s and %s would both be %s on the release page"
			p.problems.Add(p.settings.Forge.At, clash, first, f.Name, f.PageName)
		}
		owners[name] = f.Name
	}
}

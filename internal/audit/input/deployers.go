package input

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// installerKind matches the group and kind of resources that need no key to install something.
var installerKind = regexp.MustCompile(
	`(Operator|Add[Oo]n|ResourceSet)$|^operator\..*Provider$|^fleet\.cattle\.io/GitRepo$`,
)

// unknownAt describes what a map installs from a place that the audit cannot read, or returns "".
func unknownAt(n *yaml.Node) string {
	if name := operatorAt(n); name != "" {
		return "the operator or package " + name
	}
	if _, chart := entryLike(n, chartKey); chart != nil {
		return ""
	}
	if place := sourceAt(n); place != "" {
		return "what is in " + place
	}
	return ""
}

var inRegistry = regexp.MustCompile(`/.*[:@]|^[\w-]+\.[\w.-]+/`)

// operatorAt returns the name of the operator or the package that a map asks a catalog or a registry for, or "".
func operatorAt(n *yaml.Node) string {
	hasCatalog := cmp.Or(yamlfile.Text(n, "source"), yamlfile.Text(n, "catalogSource")) != ""
	hasChannel := cmp.Or(yamlfile.Text(n, "channel"), yamlfile.Text(n, "sourceNamespace")) != ""
	isFromCatalog := hasCatalog && hasChannel ||
		hasChannel && yamlfile.Get(n, "packageFilter") != nil ||
		yamlfile.Text(n, "catalog") != "" && yamlfile.Text(n, "version") != ""
	if name := yamlfile.Text(n, "name"); name != "" && isFromCatalog {
		return name
	}
	if names := yamlfile.Items(n, "clusterServiceVersionNames"); len(names) > 0 {
		return names[0].Value
	}
	if name := yamlfile.Text(n, "package"); inRegistry.MatchString(name) {
		return name
	}
	return cmp.Or(
		yamlfile.Text(n, "catalog", "packageName"),
		yamlfile.Text(n, "packageRef", "refName"),
		yamlfile.Text(n, "imgpkgBundle", "image"),
		yamlfile.Text(n, "subscription", "name"),
		yamlfile.Text(n, "distribution", "registry"),
		yamlfile.Text(n, "startingCSV"),
	)
}

var (
	folderKey  = regexp.MustCompile(`^(paths?|dir)$`)
	gitKey     = regexp.MustCompile(`(?i)^(git)?repo(url)?$`)
	sourceKind = regexp.MustCompile(`^(Git|OCI)Repository$`)
)

// sourceAt returns the repository that a map takes manifests from, or "". A repository without a folder is more often
// the source of a build.
func sourceAt(n *yaml.Node) string {
	for _, step := range yamlfile.Items(n, "fetch") {
		if url := cmp.Or(yamlfile.Text(step, "git", "url"), yamlfile.Text(step, "http", "url")); url != "" {
			return url
		}
	}
	if _, folder := entryLike(n, folderKey); folder == nil {
		return ""
	}
	ref := cmp.Or(yamlfile.Get(n, "sourceRef"), n)
	if kind := yamlfile.Text(ref, "kind"); sourceKind.MatchString(kind) {
		return "the " + kind + " " + yamlfile.Text(ref, "name")
	}
	if url := textLike(n, gitKey); strings.ContainsRune(url, ':') {
		return url
	}
	return ""
}

// takeFleet queues the charts of a fleet.yaml, which has a resource's keys but no kind.
func (r *reader) takeFleet(file string, doc *yaml.Node) {
	for _, found := range installationsIn(doc, true) {
		r.gitops = append(r.gitops, gitopsObject{
			node:    doc,
			kind:    "bundle",
			name:    filepath.Base(filepath.Dir(file)),
			at:      source.Place{File: file, Line: found.line},
			install: &found,
		})
	}
}

// Package helmindex edits the index.yaml of a Helm repository. It keeps whatever else the index holds.
package helmindex

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/semver"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// Entry is one version of a chart.
type Entry struct {
	Metadata []byte // its Chart.yaml, as JSON
	URL      string
	SHA256   string
	Created  time.Time
}

// Index is an index.yaml.
type Index struct{ document, entries *yaml.Node }

// Parse reads an index. An empty text is an index without entries.
func Parse(text []byte) (Index, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("apiVersion: v1\nentries:\n")
	}
	x := Index{document: &yaml.Node{}}
	if err := yaml.Unmarshal(text, x.document); err != nil {
		return x, fmt.Errorf("it is no Helm index: %w", err)
	}
	if len(x.document.Content) == 0 || yamlfile.Text(x.root(), "apiVersion") != "v1" {
		return x, errors.New(`it is no Helm index: it lacks "apiVersion: v1"`)
	}
	x.entries = child(x.root(), "entries", yaml.MappingNode)
	if !holdsLists(x.entries) {
		return x, errors.New(`it is no Helm index: "entries" must hold a list for each chart`)
	}
	return x, nil
}

func holdsLists(entries *yaml.Node) bool {
	for i := 1; i < len(entries.Content); i += 2 {
		if versions := entries.Content[i]; versions.Kind != yaml.SequenceNode && !yamlfile.IsNull(versions) {
			return false
		}
	}
	return entries.Kind == yaml.MappingNode
}

func (x Index) root() *yaml.Node { return x.document.Content[0] }

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: styleOf(value)}
}

// styleOf quotes the words that are booleans only in YAML 1.1, which Helm reads. The encoder sees to other quotes.
func styleOf(value string) yaml.Style {
	if slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(value)) {
		return yaml.DoubleQuotedStyle
	}
	return 0
}

// child returns the value of a key. A value that is missing or empty becomes a node of the given kind.
func child(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value != key {
			continue
		}
		value := mapping.Content[i+1]
		if value.Value == "" && len(value.Content) == 0 || yamlfile.IsNull(value) {
			*value = yaml.Node{Kind: kind}
		}
		return value
	}
	value := &yaml.Node{Kind: kind}
	mapping.Content = append(mapping.Content, text(key), value)
	return value
}

func isVersion(version string) func(*yaml.Node) bool {
	return func(entry *yaml.Node) bool {
		return strings.TrimPrefix(yamlfile.Text(entry, "version"), "v") == version
	}
}

// entry returns nil if the index lacks that version of the chart.
func (x Index) entry(name, version string) *yaml.Node {
	versions := yamlfile.Items(x.entries, name)
	i := slices.IndexFunc(versions, isVersion(version))
	if i < 0 {
		return nil
	}
	return versions[i]
}

// Digest returns the hash that the index gives for one version of a chart.
func (x Index) Digest(name, version string) (sha256 string, found bool) {
	entry := x.entry(name, version)
	if entry == nil {
		return "", false
	}
	return strings.TrimPrefix(yamlfile.Text(entry, "digest"), "sha256:"), true
}

// IsServedFrom reports whether the index gives one version of a chart an address below a folder's.
func (x Index) IsServedFrom(name, version, folderURL string) bool {
	entry := x.entry(name, version)
	isBelow := func(url *yaml.Node) bool { return strings.HasPrefix(url.Value, folderURL+"/") }
	return entry != nil && slices.ContainsFunc(yamlfile.Items(entry, "urls"), isBelow)
}

// Take enters one version of a chart as another index has it, if that has it.
func (x Index) Take(other Index, name, version string) {
	if entry := other.entry(name, version); entry != nil {
		x.put(entry)
	}
}

// Add enters a chart.
func (x Index) Add(e Entry) error {
	var document yaml.Node
	if err := yaml.Unmarshal(e.Metadata, &document); err != nil {
		return err
	}
	entry := document.Content[0]
	for todo := []*yaml.Node{entry}; len(todo) > 0; todo = append(todo[1:], todo[0].Content...) {
		todo[0].Style = styleOf(todo[0].Value) // it was JSON's
	}
	*child(entry, "created", yaml.ScalarNode) = *text(e.Created.UTC().Format(time.RFC3339))
	*child(entry, "digest", yaml.ScalarNode) = *text(e.SHA256)
	child(entry, "urls", yaml.SequenceNode).Content = []*yaml.Node{text(e.URL)}
	x.put(entry)
	return nil
}

// Merge enters each chart of another index.
func (x Index) Merge(other Index) {
	for _, versions := range yamlfile.Pairs(other.entries) {
		for _, entry := range versions.Content {
			x.put(entry)
		}
	}
}

// put replaces the entry of the same version, and keeps the highest version first, as Helm does.
func (x Index) put(entry *yaml.Node) {
	version := yamlfile.Text(entry, "version")
	list := child(x.entries, yamlfile.Text(entry, "name"), yaml.SequenceNode)
	list.Content = slices.DeleteFunc(list.Content, isVersion(version))
	isHigher := func(other *yaml.Node) bool {
		return semver.Compare("v"+strings.TrimPrefix(yamlfile.Text(other, "version"), "v"), "v"+version) > 0
	}
	at := 0
	for at < len(list.Content) && isHigher(list.Content[at]) {
		at++
	}
	list.Content = slices.Insert(list.Content, at, entry)

	generated := child(x.root(), "generated", yaml.ScalarNode)
	if created := yamlfile.Text(entry, "created"); created > generated.Value {
		*generated = *text(created)
	}
}

// Remove takes out one version of a chart, and the chart with its last version.
func (x Index) Remove(name, version string) {
	list := child(x.entries, name, yaml.SequenceNode)
	list.Content = slices.DeleteFunc(list.Content, isVersion(version))
	if len(list.Content) == 0 {
		i := slices.Index(x.entries.Content, list)
		x.entries.Content = slices.Delete(x.entries.Content, i-1, i+1)
	}
}

// Bytes returns the index, indented as Helm does it.
func (x Index) Bytes() ([]byte, error) {
	return yaml.Dump(x.document, yaml.WithIndent(2), yaml.WithCompactSeqIndent(), yaml.WithLineWidth(-1))
}

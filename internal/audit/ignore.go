package audit

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// Ignore lists accepted gaps. A nil Ignore accepts none.
type Ignore struct {
	file    string
	entries []*accepted
}

type accepted struct {
	line                     int
	image, workload, service *regexp.Regexp
	file                     *regexp.Regexp
	platform                 platforms.Platform
	reason                   string
	used                     bool
}

var ignoreKeys = []string{"image", "workload", "service", "file", "platform", "reason"}

// ReadIgnore reads a YAML list of accepted gaps.
func ReadIgnore(file string) (*Ignore, error) {
	data, err := disk.ReadTextFile(file, source.MaxSettings)
	if err != nil {
		return nil, &inventory.InputError{Message: err.Error()}
	}
	ignore := &Ignore{file: file}
	var problems []error
	for doc, problem := range yamlfile.Documents(bytes.NewReader(data)) {
		if problem != nil {
			return nil, &inventory.InputError{File: file, Line: problem.Line, Message: problem.Message}
		}
		items := yamlfile.Items(doc)
		if root := yamlfile.Resolve(doc); items == nil && !yamlfile.IsNull(root) {
			items = append(items, root)
		}
		for _, item := range items {
			entry, err := readAccepted(item)
			ignore.entries = append(ignore.entries, entry)
			if err != nil {
				problems = append(problems, &inventory.InputError{File: file, Line: item.Line, Message: err.Error()})
			}
		}
	}
	return ignore, errors.Join(problems...)
}

func readAccepted(item *yaml.Node) (entry *accepted, err error) {
	for key := range yamlfile.Pairs(item) {
		if !slices.Contains(ignoreKeys, key.Value) {
			return nil, fmt.Errorf("unknown key %q%s", key.Value, suggest.Hint(key.Value, ignoreKeys))
		}
	}
	glob := func(key string) *regexp.Regexp {
		if text := yamlfile.Text(item, key); text != "" {
			return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + "$")
		}
		return nil
	}
	entry = &accepted{
		line:     item.Line,
		image:    glob("image"),
		workload: glob("workload"),
		service:  glob("service"),
		file:     glob("file"),
		reason:   strings.TrimSpace(yamlfile.Text(item, "reason")),
	}
	if entry.reason == "" || entry.image == nil && entry.workload == nil && entry.service == nil && entry.file == nil {
		return nil, errors.New(`an accepted gap needs a "reason", and an "image", "workload", "service" or "file"`)
	}
	if yamlfile.Get(item, "platform") != nil {
		entry.platform, err = platforms.Parse(yamlfile.Text(item, "platform"))
	}
	return entry, err
}

func (ig *Ignore) reason(w *inventory.Workload, image string, p platforms.Platform) string {
	if ig == nil {
		return ""
	}
	matches := func(pattern *regexp.Regexp, names ...string) bool {
		return pattern == nil || slices.ContainsFunc(names, pattern.MatchString)
	}
	ref, _ := registry.ParseReference(image, "")
	for _, e := range ig.entries {
		if matches(e.image, image, ref.Repository) &&
			matches(e.workload, w.String(), w.WithoutFile(), w.Name) &&
			matches(e.service, w.Service) &&
			matches(e.file, filepath.ToSlash(strings.TrimSuffix(w.At.File, source.Rendered))) &&
			(e.platform.OS == "" || e.platform == p) {
			e.used = true
			return e.reason
		}
	}
	return ""
}

// Unused returns the places of entries that accepted nothing, and can go.
func (ig *Ignore) Unused() (places []string) {
	if ig == nil {
		return nil
	}
	for _, e := range ig.entries {
		if !e.used {
			places = append(places, fmt.Sprintf("%s:%d", ig.file, e.line))
		}
	}
	return places
}

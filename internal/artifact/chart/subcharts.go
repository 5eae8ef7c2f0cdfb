package chart

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	helm "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/viaduct-build/viaduct/internal/artifact/chart/helmcheck"
	"github.com/viaduct-build/viaduct/internal/record"
)

// unpack adds the files that "helm package" writes for a chart. They hold nothing of the time at which "helm dependency
// build" ran, nor of how it packed a subchart.
func unpack(c *helm.Chart, dir string, files record.Tree) (err error) {
	if v := c.Metadata.APIVersion; c.IsRoot() && v != helm.APIVersionV1 && v != helm.APIVersionV2 {
		return fmt.Errorf("%s: apiVersion is v1 or v2, not %.40q", path.Join(dir, chartFile), v)
	}
	if c.Schema != nil && !json.Valid(c.Schema) {
		return fmt.Errorf("%s is no JSON: %w", path.Join(dir, schemaFile), json.Unmarshal(c.Schema, &struct{}{}))
	}
	own := record.Tree{}
	for _, f := range c.Raw {
		if f.Name == chartFile || f.Name == valuesFile || f.Name == schemaFile {
			own[f.Name] = f.Data
		}
	}
	for _, f := range slices.Concat(c.Templates, c.Files) {
		own[f.Name] = f.Data
	}
	if err := withDependencies(c, own); err != nil {
		return err
	}
	for name, content := range own {
		files[path.Join(dir, name)] = content
	}
	if files.Size() > record.MaxTree {
		return errTooLarge
	}
	for _, sub := range subcharts(c) {
		if err := unpack(sub, folderOf(sub, dir), files); err != nil {
			return err
		}
	}
	return nil
}

// withDependencies adds a chart's lock file without its date. For apiVersion v2 it also moves the content of any
// requirements.yaml to Chart.yaml.
func withDependencies(c *helm.Chart, own record.Tree) (err error) {
	lockFile, isV1 := "Chart.lock", c.Metadata.APIVersion == helm.APIVersionV1
	if isV1 {
		lockFile = "requirements.lock"
	}
	if _, has := own[lockFile]; has || c.Lock != nil && !isV1 {
		lock := *cmp.Or(c.Lock, &helm.Lock{})
		lock.Generated = time.Unix(0, 0).UTC()
		own[lockFile], err = yaml.Marshal(lock)
		if err != nil {
			return err
		}
	}
	if !isV1 && slices.ContainsFunc(c.Raw, func(f *helm.File) bool { return f.Name == requirementsFile }) {
		own[chartFile], err = textFor(*c.Metadata, own[chartFile])
	}
	return err
}

// subcharts returns those in charts/, in a fixed order.
func subcharts(c *helm.Chart) []*helm.Chart {
	return slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *helm.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
}

func named(name string, parent *helm.Chart) []*helm.Chart {
	return slices.DeleteFunc(subcharts(parent), func(sub *helm.Chart) bool { return sub.Name() != name })
}

// folderOf returns where a subchart is packed. Two aliases may ask for two versions of one chart.
func folderOf(sub *helm.Chart, parentDir string) string {
	if len(named(sub.Name(), sub.Parent())) > 1 {
		return path.Join(parentDir, "charts", sub.Name()+"-"+sub.Metadata.Version)
	}
	return path.Join(parentDir, "charts", sub.Name())
}

// ErrDependency means that charts/ does not hold what Chart.yaml asks for.
var ErrDependency = errors.New(`run "helm dependency build" first, for example under "before"`)

// checkSubcharts compares charts/ with the declared dependencies. Helm looks only at the names, and only at the top.
// It installs a subchart of another version without its condition and its alias.
func checkSubcharts(c *helm.Chart, dir string) error {
	file, folder := path.Join(dir, chartFile), path.Join(dir, "charts")+"/"
	used := map[*helm.Chart]bool{}
	for _, d := range c.Metadata.Dependencies {
		there := named(d.Name, c)
		fitting := slices.DeleteFunc(slices.Clone(there), func(sub *helm.Chart) bool { return !fits(sub, d) })
		wanted := strings.TrimSpace(d.Name + " " + d.Version)
		switch {
		case len(there) == 0:
			return fmt.Errorf("%s: its dependency %s is not in %s; %w", file, wanted, folder, ErrDependency)
		case d.Version == "" && d.Alias != "":
			return fmt.Errorf(`%s: Helm ignores the alias %s, since %s has no "version"`, file, d.Alias, d.Name)
		case len(fitting) == 0:
			const other = "%s asks for %s, but %s holds version %s; %w"
			return fmt.Errorf(other, file, wanted, folder, versionsOf(there), ErrDependency)
		case len(fitting) == 1:
			used[fitting[0]] = true
		}
	}
	for _, sub := range subcharts(c) {
		if there := named(sub.Name(), c); len(there) > 1 && !used[sub] {
			const twice = "%s holds %s more than once, as %s; keep one, or %w"
			return fmt.Errorf(twice, folder, sub.Name(), versionsOf(there), ErrDependency)
		}
		if locked := lockedVersions(c, sub); len(locked) > 0 {
			const stale = "the lock file beside %s asks for %s %s, but %s holds version %s; %w"
			asked := strings.Join(locked, " or ")
			return fmt.Errorf(stale, file, sub.Name(), asked, folder, sub.Metadata.Version, ErrDependency)
		}
		if err := checkSubcharts(sub, folderOf(sub, dir)); err != nil {
			return err
		}
	}
	return nil
}

func fits(sub *helm.Chart, d *helm.Dependency) bool {
	return d.Version == "" || helmcheck.Satisfies(sub.Metadata.Version, d.Version)
}

// lockedVersions returns the versions that the lock file has for a downloaded subchart, if it is none of them.
// A subchart from a folder changes with the commit, and its entry often lags behind.
func lockedVersions(c, sub *helm.Chart) (locked []string) {
	if c.Lock == nil || !c.IsRoot() {
		return nil
	}
	for _, d := range c.Lock.Dependencies {
		switch {
		case d == nil || d.Name != sub.Name():
		case d.Version == "" || helmcheck.Satisfies(sub.Metadata.Version, d.Version) || isFolderIn(c, sub):
			return nil
		default:
			locked = append(locked, d.Version)
		}
	}
	return locked
}

func isFolderIn(c, sub *helm.Chart) bool {
	return slices.ContainsFunc(c.Raw, func(f *helm.File) bool {
		if isChartFile, _ := path.Match("charts/*/"+chartFile, f.Name); !isChartFile {
			return false
		}
		about, _ := readMetadata(f.Data) // one that cannot be read has no name
		return about.Name == sub.Name()
	})
}

func versionsOf(charts []*helm.Chart) string {
	var versions []string
	for _, c := range charts {
		versions = append(versions, c.Metadata.Version)
	}
	return strings.Join(versions, " and ")
}

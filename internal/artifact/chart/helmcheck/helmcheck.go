// Package helmcheck finds what would stop Helm from installing a chart: values that break its schema, and templates
// that give no manifests. Helm's own packages for this need the whole Kubernetes client, so tests hold this one to the
// real helm instead. Its output is never published.
package helmcheck

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/Masterminds/semver/v3"
	helm "helm.sh/helm/v3/pkg/chart"
)

// Result is what a chart's templates give.
type Result struct {
	Manifests []byte
	// Demand is the message of a template that asks for other values. The manifests are then incomplete.
	Demand error
}

// Install tries a chart with its default values, and those of a values file that may be nil.
func Install(c *helm.Chart, valuesFile []byte) (Result, error) {
	given, err := readValues(valuesFile)
	if err != nil {
		return Result{}, err
	}
	if _, err := semver.NewConstraint(cmp.Or(c.Metadata.KubeVersion, "*")); err != nil {
		const unfit = `kubeVersion in Chart.yaml is a constraint such as ">=1.30.0-0", not %.80q`
		return Result{}, fmt.Errorf(unfit, c.Metadata.KubeVersion)
	}
	top, err := instanceOf(c, c.Name(), "")
	if err != nil {
		return Result{}, err
	}
	top.dropDisabled(top.coalesce(given), nil)
	top.importValues()
	all := top.coalesce(given)
	if err := top.validate(all); err != nil {
		return Result{}, err
	}
	// Whether a null deletes its key depends on the version of Helm, and on where the null is.
	result, err := render(top, withoutNulls(all))
	if err == nil {
		return result, nil
	}
	if result, err := render(top, top.coalesce(given)); err == nil && result.Demand == nil {
		return result, nil
	}
	return Result{}, err
}

// Satisfies reports whether Helm takes a version for a dependency's constraint.
func Satisfies(version, constraint string) bool {
	v, err := semver.NewVersion(version)
	if err != nil {
		return false
	}
	c, err := semver.NewConstraint(constraint)
	return err == nil && c.Check(v)
}

// instance is one use of a chart. With aliases, a subchart may have several.
type instance struct {
	*helm.Chart
	name       string // its alias, if it has one
	dir        string // below the top chart
	defaults   values
	dependency *helm.Dependency // nil for the top chart, and for a subchart that is not declared
	children   []*instance
}

func instanceOf(c *helm.Chart, name, dir string) (*instance, error) {
	in := &instance{Chart: c, name: name, dir: dir, defaults: values{}}
	for _, f := range c.Raw {
		if f.Name != "values.yaml" {
			continue
		}
		var err error
		in.defaults, err = readValues(f.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, f.Name), err)
		}
	}
	for _, sub := range c.Dependencies() {
		for _, d := range usesOf(sub, c.Metadata.Dependencies) {
			name := sub.Name()
			if d != nil && d.Alias != "" {
				name = d.Alias
			}
			child, err := instanceOf(sub, name, path.Join(dir, "charts", name))
			if err != nil {
				return nil, err
			}
			child.dependency = d
			in.children = append(in.children, child)
		}
	}
	slices.SortFunc(in.children, func(a, b *instance) int { return cmp.Compare(a.name, b.name) })
	return in, nil
}

// usesOf returns the dependencies that a subchart stands for. One that is not declared has one use, which is nil.
func usesOf(sub *helm.Chart, declared []*helm.Dependency) (uses []*helm.Dependency) {
	for _, d := range declared {
		if d.Name == sub.Name() && (d.Version == "" || Satisfies(sub.Metadata.Version, d.Version)) {
			uses = append(uses, d)
		}
	}
	if len(uses) == 0 {
		return []*helm.Dependency{nil}
	}
	return uses
}

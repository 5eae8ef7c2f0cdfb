package audit

import (
	"context"
	"io"
	"slices"
	"strings"
	"unicode"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// Fix writes a kustomize patch that restricts each workload with a gap to the architectures that it supports.
func (a *Auditor) Fix(ctx context.Context, out io.Writer, report *Report) error {
	enc := yaml.NewEncoder(out)
	enc.SetIndent(2)
	wrote := false
	for _, service := range report.Services {
		for _, w := range service.Workloads {
			supported := a.restrictTo(ctx, w)
			if len(supported) == 0 {
				continue
			}
			if err := enc.Encode(patch(w.from, supported, report.Platforms)); err != nil {
				return err
			}
			wrote = true
		}
	}
	if !wrote {
		return nil
	}
	return enc.Close()
}

// restrictTo returns the platforms that a patch should restrict w to. It warns about a gap that no patch can close.
func (a *Auditor) restrictTo(ctx context.Context, w Workload) []platforms.Platform {
	// An inferred image runs in some other pod, so restricting this workload would not help.
	own := slices.DeleteFunc(slices.Clone(w.Images), func(img Image) bool { return img.Inferred })
	if !slices.ContainsFunc(own, Image.hasGap) {
		if slices.ContainsFunc(w.Images, Image.hasGap) {
			a.log.Warn("%s has a gap in an inferred image; "+
				"that image runs in another pod, so patching this workload would not help", w.Name)
		}
		return nil
	}
	if w.from.AffinityIsHidden() {
		a.log.Warn("%s has a gap, but its pods do not show its affinity; add the DaemonSet to the input", w.Name)
		return nil
	}
	if c := w.from.Chart; c != nil && !c.HasRealName {
		const guess = "the patch for %s assumes the release name %s; set --release-name and --namespace if yours differ"
		a.log.Warn(guess, c.Arg, c.Release)
	}
	supported := a.supported(ctx, w.from, own)
	if w.from.SpecPath == nil {
		a.log.Warn("%s has a gap, but no pod spec that a kustomize patch can address", w.Name)
		return nil
	}
	if len(supported) == 0 {
		a.log.Warn("%s has a gap, but no known architecture both runs all its images and accepts its pods", w.Name)
	}
	return supported
}

// supported returns the platforms on which all the images run and w can be scheduled. All results have the same OS.
func (a *Auditor) supported(ctx context.Context, w *inventory.Workload, images []Image) (list []platforms.Platform) {
	first, err := a.resolve(ctx, images[0].Reference)
	if err != nil {
		return nil
	}
	for _, p := range slices.SortedFunc(slices.Values(verify.Platforms(first.offers)), platforms.Compare) {
		p = platforms.FromOCI(v1.Platform{OS: p.OS, Architecture: p.Arch}) // node labels have no variant
		sameSystem := len(list) == 0 || list[0].OS == p.OS
		admitted, hasNodes := w.Reach[inventory.WithoutVariant(p)]
		if slices.Contains(list, p) || !sameSystem || !w.Scheduling.Allows(p) || hasNodes && !admitted {
			continue
		}
		if !slices.ContainsFunc(images, func(img Image) bool { return !a.supports(ctx, img.Reference, p) }) {
			list = append(list, p)
		}
	}
	return list
}

// patch builds the patch for one workload. It adds the restriction to every existing affinity term, since terms are
// alternatives and a patch replaces the whole list.
func patch(w *inventory.Workload, supported, audited []platforms.Platform) *yaml.Node {
	var archs []string
	for _, p := range supported {
		archs = append(archs, p.Arch)
	}
	ours := []*yaml.Node{labelIn(inventory.ArchLabel, archs...)}
	if os := supported[0].OS; slices.ContainsFunc(audited, func(p platforms.Platform) bool { return p.OS != os }) {
		ours = append(ours, labelIn(inventory.OSLabel, os))
	}
	terms := sequence()
	for _, term := range w.Scheduling.Terms {
		if inventory.IsEmptyTerm(term) { // an empty term matches no node, but would match some with our expression
			continue
		}
		theirs := plain(sequence(yamlfile.Items(term, "matchExpressions")...)).Content
		kept := mapping(scalar("matchExpressions"), sequence(append(theirs, ours...)...))
		if fields := yamlfile.Get(term, "matchFields"); fields != nil {
			kept.Content = append(kept.Content, scalar("matchFields"), plain(fields))
		}
		terms.Content = append(terms.Content, kept)
	}
	if len(terms.Content) == 0 {
		terms = sequence(mapping(scalar("matchExpressions"), sequence(ours...)))
	}
	body := terms
	for _, key := range slices.Backward(slices.Concat(w.SpecPath, inventory.RequiredAffinity)) {
		body = mapping(scalar(key), body)
	}
	metadata := mapping(scalar("name"), scalar(w.Name))
	if w.Namespace != "" {
		metadata.Content = append(metadata.Content, scalar("namespace"), scalar(w.Namespace))
	}
	object := mapping(
		scalar("apiVersion"), scalar(w.APIVersion),
		scalar("kind"), scalar(w.Kind),
		scalar("metadata"), metadata,
	)
	object.Content = append(object.Content, body.Content...)
	return object
}

// labelIn returns the expression that a node's label has one of the values.
func labelIn(label string, values ...string) *yaml.Node {
	list := sequence()
	for _, value := range values {
		list.Content = append(list.Content, scalar(value))
	}
	return mapping(scalar("key"), scalar(label), scalar("operator"), scalar("In"), scalar("values"), list)
}

func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.ContainsFunc(text, unicode.IsControl) { // so that no line of it can start a CI's command
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}
func mapping(keysAndValues ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: keysAndValues}
}

// plain copies a node with its aliases resolved, since the patch lacks their anchors. Every value becomes a string.
func plain(n *yaml.Node) *yaml.Node {
	return source.WithoutAnchors(n, func(n *yaml.Node) *yaml.Node { return scalar(n.Value) })
}

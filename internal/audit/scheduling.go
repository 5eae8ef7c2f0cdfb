package audit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

const (
	archLabel = "kubernetes.io/arch"
	osLabel   = "kubernetes.io/os"
)

// requiredAffinity is the path from a pod spec to the terms of its required node affinity.
var requiredAffinity = []string{
	"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms",
}

// scheduling holds a pod spec's requirements on architecture and OS. Any other label is assumed to exist on every
// platform, unless the input's nodes show otherwise.
type scheduling struct {
	rules [][][]expression // every rule must hold, by any of its terms, with all of that term's expressions
	terms []*yaml.Node     // the required affinity as it was written, for a patch to keep
	placement
}

type expression struct {
	key, operator string
	values        []string
}

func platformLabel(key string) (string, bool) {
	key = strings.TrimPrefix(key, "beta.")
	return key, key == archLabel || key == osLabel
}

func (s *scheduling) require(label, value string) {
	only := expression{key: label, operator: "In", values: []string{value}}
	s.rules = append(s.rules, [][]expression{{only}})
}

// schedulingOf reads the requirements on architecture and OS from a pod spec's node selector and affinity.
func schedulingOf(spec *yaml.Node) (s scheduling) {
	for key, value := range yamlfile.Pairs(yamlfile.Get(spec, "nodeSelector")) {
		if label, ok := platformLabel(key.Value); ok {
			s.require(label, value.Value)
		}
	}
	s.terms = yamlfile.Items(spec, requiredAffinity...)
	if s.terms == nil {
		return s
	}
	var terms [][]expression
	for _, term := range s.terms {
		if isEmptyTerm(term) { // matches no node
			continue
		}
		var expressions []expression
		for _, e := range yamlfile.Items(term, "matchExpressions") {
			if label, ok := platformLabel(yamlfile.Text(e, "key")); ok {
				expressions = append(expressions, expressionOf(label, e))
			}
		}
		if len(expressions) == 0 {
			return s // this term lets every platform in
		}
		terms = append(terms, expressions)
	}
	s.rules = append(s.rules, terms)
	return s
}

func expressionOf(key string, n *yaml.Node) expression {
	e := expression{key: key, operator: yamlfile.Text(n, "operator")}
	for _, value := range yamlfile.Items(n, "values") {
		e.values = append(e.values, value.Value)
	}
	return e
}

// isEmptyTerm reports whether an affinity term has no requirements. Kubernetes matches such a term to no node.
func isEmptyTerm(term *yaml.Node) bool {
	return len(yamlfile.Items(term, "matchExpressions"))+len(yamlfile.Items(term, "matchFields")) == 0
}

// allows reports whether the node selector and the affinity permit a platform.
func (s scheduling) allows(p platforms.Platform) bool {
	labels := map[string]string{archLabel: p.Arch, osLabel: p.OS} // the label has no variant
	fails := func(e expression) bool {
		listed := slices.Contains(e.values, labels[e.key])
		holds := e.operator == "In" && listed || e.operator == "NotIn" && !listed || e.operator == "Exists"
		return !holds
	}
	for _, terms := range s.rules {
		if !slices.ContainsFunc(terms, func(term []expression) bool { return !slices.ContainsFunc(term, fails) }) {
			return false
		}
	}
	return true
}

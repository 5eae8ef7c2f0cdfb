package inventory

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// The node labels that name a platform.
const (
	ArchLabel = "kubernetes.io/arch"
	OSLabel   = "kubernetes.io/os"
)

// RequiredAffinity is the path from a pod spec to the terms of its required node affinity.
var RequiredAffinity = []string{
	"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms",
}

// Scheduling holds a pod spec's requirements on architecture and OS. Any other label is assumed to exist on every
// platform, unless the input's nodes show otherwise.
type Scheduling struct {
	Rules [][][]Expression // every rule must hold, by any of its terms, with all of that term's expressions
	Terms []*yaml.Node     // the required affinity as it was written, for a patch to keep
	Placement
}

// Expression is one requirement on a node label, as in "matchExpressions".
type Expression struct {
	key, operator string
	values        []string
}

func platformLabel(key string) (string, bool) {
	key = strings.TrimPrefix(key, "beta.")
	return key, key == ArchLabel || key == OSLabel
}

func (s *Scheduling) require(label, value string) {
	only := Expression{key: label, operator: "In", values: []string{value}}
	s.Rules = append(s.Rules, [][]Expression{{only}})
}

// SchedulingOf reads the requirements on architecture and OS from a pod spec's node selector and affinity.
func SchedulingOf(spec *yaml.Node) (s Scheduling) {
	for key, value := range yamlfile.Pairs(yamlfile.Get(spec, "nodeSelector")) {
		if label, ok := platformLabel(key.Value); ok {
			s.require(label, value.Value)
		}
	}
	s.Terms = yamlfile.Items(spec, RequiredAffinity...)
	if s.Terms == nil {
		return s
	}
	var terms [][]Expression
	for _, term := range s.Terms {
		if IsEmptyTerm(term) { // matches no node
			continue
		}
		var expressions []Expression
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
	s.Rules = append(s.Rules, terms)
	return s
}

func expressionOf(key string, n *yaml.Node) Expression {
	e := Expression{key: key, operator: yamlfile.Text(n, "operator")}
	for _, value := range yamlfile.Items(n, "values") {
		e.values = append(e.values, value.Value)
	}
	return e
}

// IsEmptyTerm reports whether an affinity term has no requirements. Kubernetes matches such a term to no node.
func IsEmptyTerm(term *yaml.Node) bool {
	return len(yamlfile.Items(term, "matchExpressions"))+len(yamlfile.Items(term, "matchFields")) == 0
}

// Allows reports whether the node selector and the affinity permit a platform.
func (s Scheduling) Allows(p platforms.Platform) bool {
	labels := map[string]string{ArchLabel: p.Arch, OSLabel: p.OS} // the label has no variant
	fails := func(e Expression) bool {
		listed := slices.Contains(e.values, labels[e.key])
		holds := e.operator == "In" && listed || e.operator == "NotIn" && !listed || e.operator == "Exists"
		return !holds
	}
	for _, terms := range s.Rules {
		if !slices.ContainsFunc(terms, func(term []Expression) bool { return !slices.ContainsFunc(term, fails) }) {
			return false
		}
	}
	return true
}

package inventory

import (
	"slices"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// labelRules holds a pod spec's requirements on node labels.
type labelRules struct {
	selector []Expression
	terms    [][]Expression // any one will do
}

// labelRulesOf collects a pod spec's label requirements. It drops a requirement that no node meets, since the pool may
// be scaled to zero. It always keeps the requirements on architecture and OS.
func (inv *Inventory) labelRulesOf(s Scheduling) (rules labelRules) {
	keep := func(list []Expression, e Expression) []Expression {
		_, counts := platformLabel(e.key)
		for _, n := range inv.Nodes {
			counts = counts || n.meets(e)
		}
		if !counts {
			return list
		}
		return append(list, e)
	}
	for key, value := range yamlfile.Pairs(s.selector) {
		rules.selector = keep(rules.selector, Expression{key: key.Value, operator: "In", values: []string{value.Value}})
	}
	for _, term := range s.Terms {
		var kept []Expression
		for _, e := range yamlfile.Items(term, "matchExpressions") {
			kept = keep(kept, expressionOf(yamlfile.Text(e, "key"), e))
		}
		if !IsEmptyTerm(term) {
			rules.terms = append(rules.terms, kept)
		}
	}
	return rules
}

func (rules labelRules) holdOn(n Node) bool {
	meetsAll := func(list []Expression) bool {
		return !slices.ContainsFunc(list, func(e Expression) bool { return !n.meets(e) })
	}
	return meetsAll(rules.selector) && (rules.terms == nil || slices.ContainsFunc(rules.terms, meetsAll))
}

func (n Node) meets(e Expression) bool {
	value, has := yamlfile.Text(n.Labels, e.key), yamlfile.Get(n.Labels, e.key) != nil
	switch key, _ := platformLabel(e.key); key {
	case ArchLabel:
		value, has = n.Platform.Arch, true
	case OSLabel:
		value, has = n.Platform.OS, true
	}
	listed := has && slices.Contains(e.values, value)
	switch e.operator {
	case "In":
		return listed
	case "NotIn":
		return !listed
	case "DoesNotExist":
		return !has
	}
	return has
}

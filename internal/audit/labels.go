package audit

import (
	"slices"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// labelRules holds a pod spec's requirements on node labels.
type labelRules struct {
	selector []expression
	terms    [][]expression // any one will do
}

// labelRulesOf collects a pod spec's label requirements. It drops a requirement that no node meets, since the pool may
// be scaled to zero. It always keeps the requirements on architecture and OS.
func (inv *Inventory) labelRulesOf(s scheduling) (rules labelRules) {
	keep := func(list []expression, e expression) []expression {
		_, counts := platformLabel(e.key)
		for _, n := range inv.nodes {
			counts = counts || n.meets(e)
		}
		if !counts {
			return list
		}
		return append(list, e)
	}
	for key, value := range yamlfile.Pairs(s.selector) {
		rules.selector = keep(rules.selector, expression{key: key.Value, operator: "In", values: []string{value.Value}})
	}
	for _, term := range s.terms {
		var kept []expression
		for _, e := range yamlfile.Items(term, "matchExpressions") {
			kept = keep(kept, expressionOf(yamlfile.Text(e, "key"), e))
		}
		if !isEmptyTerm(term) {
			rules.terms = append(rules.terms, kept)
		}
	}
	return rules
}

func (rules labelRules) holdOn(n node) bool {
	meetsAll := func(list []expression) bool {
		return !slices.ContainsFunc(list, func(e expression) bool { return !n.meets(e) })
	}
	return meetsAll(rules.selector) && (rules.terms == nil || slices.ContainsFunc(rules.terms, meetsAll))
}

func (n node) meets(e expression) bool {
	value, has := yamlfile.Text(n.labels, e.key), yamlfile.Get(n.labels, e.key) != nil
	switch key, _ := platformLabel(e.key); key {
	case archLabel:
		value, has = n.platform.Arch, true
	case osLabel:
		value, has = n.platform.OS, true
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

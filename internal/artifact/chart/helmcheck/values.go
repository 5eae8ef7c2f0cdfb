package helmcheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// values is what a chart's templates take: YAML of any shape.
type values = map[string]any

var separator = regexp.MustCompile(`(?m)^---(?:[ \t\r]+|$)`)

// CheckValues fails for a text that Helm does not take as a values file.
func CheckValues(text []byte) error {
	_, err := readValues(text)
	return err
}

// readValues merges all the documents of a values file.
func readValues(text []byte) (values, error) {
	all := values{}
	for _, document := range separator.Split(string(text), -1) {
		var one values
		if err := yaml.Unmarshal([]byte(document), &one); err != nil {
			return nil, err
		}
		all = overlay(all, one)
	}
	return all, nil
}

// overlay returns a deep copy of lower, with the entries of upper in place of its own.
func overlay(lower, upper values) values {
	merged := make(values, len(lower))
	for key, value := range lower {
		if _, isReplaced := upper[key]; !isReplaced {
			merged[key] = clone(value)
		}
	}
	for key, value := range upper {
		if inner, isMap := value.(values); isMap {
			merged[key] = overlay(tableIn(lower, key), inner)
		} else {
			merged[key] = clone(value)
		}
	}
	return merged
}

func clone(value any) any {
	switch value := value.(type) {
	case values:
		return overlay(value, nil)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = clone(item)
		}
		return items
	}
	return value
}

// tableIn returns the map that the keys lead to, or nil.
func tableIn(v values, keys ...string) values {
	for _, key := range keys {
		v, _ = v[key].(values)
	}
	return v
}

// withoutNulls returns a copy in which a null has deleted its key.
func withoutNulls(v values) values {
	kept := values{}
	for key, value := range v {
		if inner, isMap := value.(values); isMap {
			kept[key] = withoutNulls(inner)
		} else if value != nil {
			kept[key] = value
		}
	}
	return kept
}

// coalesce returns the values of a chart, with each subchart's under its name.
func (in *instance) coalesce(given values) values {
	all := overlay(in.defaults, given)
	for _, child := range in.children {
		if _, isMap := all[child.name].(values); !isMap && all[child.name] != nil {
			continue // validate refuses it
		}
		inherited := values{"global": overlay(tableIn(all, "global"), nil)}
		all[child.name] = child.coalesce(overlay(tableIn(all, child.name), inherited))
	}
	return all
}

// dropDisabled removes the subcharts that a condition or a tag turns off. Tags are read at the top.
func (in *instance) dropDisabled(top values, keys []string) {
	in.children = slices.DeleteFunc(in.children, func(child *instance) bool { return !child.isEnabled(top, keys) })
	for _, child := range in.children {
		child.dropDisabled(top, append(slices.Clip(keys), child.name))
	}
}

func (in *instance) isEnabled(top values, parentKeys []string) bool {
	if in.dependency == nil {
		return true
	}
	for condition := range strings.SplitSeq(strings.TrimSpace(in.dependency.Condition), ",") {
		keys := slices.Concat(parentKeys, strings.Split(condition, "."))
		last := len(keys) - 1
		if isOn, isSet := tableIn(top, keys[:last]...)[keys[last]].(bool); isSet {
			return isOn
		}
	}
	tags := overlay(tableIn(tableIn(top, parentKeys...), "tags"), tableIn(top, "tags"))
	hasTag := func(state bool) bool {
		return slices.ContainsFunc(in.dependency.Tags, func(tag string) bool { return tags[tag] == state })
	}
	return hasTag(true) || !hasTag(false)
}

// importValues adds what "import-values" takes from subcharts to a chart's defaults. The chart's own come first.
func (in *instance) importValues() {
	for _, child := range in.children {
		child.importValues()
	}
	for _, child := range in.children {
		if child.dependency == nil {
			continue
		}
		for _, item := range child.dependency.ImportValues {
			from, to := fmt.Sprint("exports.", item), "."
			if paths, isMap := item.(values); isMap {
				from, to = fmt.Sprint(paths["child"]), fmt.Sprint(paths["parent"])
			}
			imported := tableIn(tableIn(in.coalesce(nil), child.name), strings.Split(from, ".")...)
			for _, key := range slices.Backward(strings.FieldsFunc(to, func(r rune) bool { return r == '.' })) {
				if imported != nil {
					imported = values{key: imported}
				}
			}
			in.defaults = overlay(imported, in.defaults)
		}
	}
}

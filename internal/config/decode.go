package config

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// decoder fills the schema's types from YAML nodes. The YAML library's decoder lacks three things that users need: the
// position of each value, every mistake at once, and scalars exactly as typed.
type decoder struct{ *Problems }

var (
	textType        = reflect.TypeFor[text]()
	flagType        = reflect.TypeFor[flag]()
	documentType    = reflect.TypeFor[document]()
	perPlatformType = reflect.TypeFor[perPlatform]()
	retentionType   = reflect.TypeFor[retentionSettings]()
)

func positionOf(n *yaml.Node) Position { return Position{Line: n.Line, Column: n.Column} }

func (d decoder) decode(n *yaml.Node, into reflect.Value, path string) {
	switch {
	case isSwitch(into.Type()):
		d.decodeSwitch(n, into, path)
	case yamlfile.IsNull(n):
	case yamlfile.IsTemplate(n):
		d.Add(positionOf(n), `%s: put quotes around a template, as in "{{.Version}}"`, path)
	case into.Type() == textType:
		if d.is(yaml.ScalarNode, n, path) {
			into.Set(reflect.ValueOf(text{n.Value, positionOf(n)}))
		}
	case into.Type() == flagType:
		on, ok := parseFlag(n.Value)
		into.Set(reflect.ValueOf(flag{Set: ok, On: on}))
		if !ok {
			d.Add(positionOf(n), "%s must be true or false", path)
		}
	case into.Type() == perPlatformType && n.Kind == yaml.ScalarNode:
		into.Set(reflect.ValueOf(perPlatform{"": text{n.Value, positionOf(n)}}))
	case into.Kind() == reflect.Slice:
		d.decodeList(n, into, path)
	case into.Kind() == reflect.Map:
		d.decodeMap(n, into, path)
	default:
		d.decodeStruct(n, into, path)
	}
}

// isSwitch reports whether a key takes true or false in place of its settings.
func isSwitch(t reflect.Type) bool {
	return t == reflect.TypeFor[smokeSettings]() || t == reflect.TypeFor[signSettings]()
}

// decodeSwitch decodes a key that takes true, false or a map. It refuses an empty value, which could mean on or off.
func (d decoder) decodeSwitch(n *yaml.Node, into reflect.Value, path string) {
	on, ok := parseFlag(n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		d.decodeStruct(n, into, path)
		on = true
	case !ok:
		d.Add(positionOf(n), "%s must be true, false, or a map of its settings", path)
	}
	into.FieldByName("At").Set(reflect.ValueOf(positionOf(n)))
	into.FieldByName("Enabled").Set(reflect.ValueOf(flag{true, on}))
}

func parseFlag(s string) (on, ok bool) {
	s = strings.ToLower(s)
	on = slices.Contains([]string{"true", "yes", "on", "1"}, s)
	return on, on || slices.Contains([]string{"false", "no", "off", "0"}, s)
}

func (d decoder) is(kind yaml.Kind, n *yaml.Node, path string) bool {
	names := map[yaml.Kind]string{
		yaml.ScalarNode:   "a single value",
		yaml.SequenceNode: "a list",
		yaml.MappingNode:  `a map of "key: value" lines`,
	}
	if n.Kind != kind {
		d.Add(positionOf(n), "%s must be %s, not %s", path, names[kind], names[n.Kind])
	}
	return n.Kind == kind
}

func (d decoder) decodeList(n *yaml.Node, into reflect.Value, path string) {
	items := []*yaml.Node{n} // a lone item stands for a list of one
	if n.Kind == yaml.SequenceNode {
		items = slices.DeleteFunc(yamlfile.Items(n), yamlfile.IsNull)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, into.Index(i), path+"[]")
	}
}

func (d decoder) decodeMap(n *yaml.Node, into reflect.Value, path string) {
	if !d.is(yaml.MappingNode, n, path) {
		return
	}
	into.Set(reflect.MakeMap(into.Type()))
	for key, value := range d.pairs(n) {
		item := reflect.New(into.Type().Elem()).Elem()
		if item.Type() == textType { // "NAME:" alone is the empty string
			item.Set(reflect.ValueOf(text{At: positionOf(key)}))
		}
		d.decode(value, item, path+"."+key.Value)
		into.SetMapIndex(reflect.ValueOf(key.Value), item)
	}
}

func (d decoder) decodeStruct(n *yaml.Node, into reflect.Value, path string) {
	if at := into.FieldByName("At"); at.IsValid() {
		at.Set(reflect.ValueOf(positionOf(n)))
	}
	fields := fieldsOf(into.Type())
	if n.Kind == yaml.ScalarNode {
		for _, field := range fields {
			if field.Tag.Get("short") != "" {
				d.decode(n, into.FieldByIndex(field.Index), path)
				return
			}
		}
	}
	if !d.is(yaml.MappingNode, n, orFile(path)) {
		return
	}
	for key, value := range d.pairs(n) {
		if field, known := fields[key.Value]; known {
			// An empty rule, as from a variable that was not set, would let prune delete what it was meant to keep.
			if into.Type() == retentionType && yamlfile.IsNull(value) {
				d.Add(positionOf(key), "%s.%s has no value; give it one, or remove the key", path, key.Value)
			}
			d.decode(value, into.FieldByIndex(field.Index), strings.TrimPrefix(path+"."+key.Value, "."))
		} else if into.Type() != documentType || !strings.HasPrefix(key.Value, "x-") { // x- holds anchors
			hint := keyHint(key.Value, into.Type())
			d.Add(positionOf(key), "unknown key %.80q in %s%s", key.Value, orFile(path), hint)
		}
	}
}

func orFile(path string) string {
	if path == "" {
		return "the file"
	}
	return path
}

func (d decoder) pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		lines := map[string]int{}
		for key, value := range yamlfile.Pairs(n) {
			if line, twice := lines[key.Value]; twice {
				d.Add(positionOf(key), "%q is set twice; the first is on line %d", key.Value, line)
				continue
			}
			lines[key.Value] = key.Line
			if !yield(key, value) {
				return
			}
		}
	}
}

func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("key"); key != "" {
			fields[key] = field
		}
	}
	return fields
}

// keyHint suggests a fix for an unknown key, which may be misspelt or at the wrong depth.
func keyHint(key string, t reflect.Type) string {
	fields := fieldsOf(t)
	keys := slices.Sorted(maps.Keys(fields))
	if key == "tags" && fields["go"].Name != "" {
		return `; image tags go at the top of the file or under "image", and Go's build tags under "go"`
	}
	var parents []string
	for _, parent := range keys {
		if inner := fields[parent].Type; inner.Kind() == reflect.Struct && fieldsOf(inner)[key].Name != "" {
			parents = append(parents, strconv.Quote(parent))
		}
	}
	if len(parents) > 0 {
		return "; it belongs under " + strings.Join(parents, " or ")
	}
	if fieldsOf(reflect.TypeFor[TopLevel]())[key].Name != "" {
		return "; it belongs at the top of the file"
	}
	if hint := suggest.Hint(key, keys); hint != "" {
		return hint
	}
	return "; the keys here are " + strings.Join(keys, ", ")
}

// overlay returns top laid over base: maps merge, and lists and values replace.
func overlay[T any](base, top T) T {
	lay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(top))
	return base
}

func lay(base, top reflect.Value) {
	switch {
	case top.IsZero():
	case top.Kind() == reflect.Map && !base.IsNil():
		merged := reflect.MakeMap(top.Type()) // the map in base is shared with other components
		for _, m := range []reflect.Value{base, top} {
			for key, value := range m.Seq2() {
				merged.SetMapIndex(key, value)
			}
		}
		base.Set(merged)
	case top.Kind() == reflect.Struct && top.Type() != textType && top.Type() != flagType:
		for i := range top.NumField() {
			lay(base.Field(i), top.Field(i))
		}
	default:
		base.Set(top)
	}
}

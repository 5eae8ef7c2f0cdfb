package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of build.yaml, for editors.
func Schema() ([]byte, error) {
	shared := definitions{}
	schema := shared.object(documentType)
	schema.Version = "http://json-schema.org/draft-07/schema#"
	schema.Title = "Viaduct's build.yaml"
	schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Ignored: a home for anchors."}}
	schema.Extras["definitions"] = shared // the library's own field writes $defs, which draft-07 lacks
	text, err := json.MarshalIndent(schema, "", "\t")
	onOneLine := func(list []byte) []byte { return bytes.Join(bytes.Fields(list), nil) }
	return listOfTypes.ReplaceAllFunc(text, onOneLine), err
}

// Most keys have such a list, which takes six lines when it is indented.
var listOfTypes = regexp.MustCompile(`\[(\s*"[a-z]+",?)+\s*]`)

// definitions hold the schema of each named type once.
type definitions map[string]*jsonschema.Schema

// schemaOf returns a reference, unless the type is a scalar or has no name.
func (d definitions) schemaOf(t reflect.Type) *jsonschema.Schema {
	if t == textType || t == flagType || t.Name() == "" {
		return d.spellOut(t)
	}
	if d[t.Name()] == nil {
		d[t.Name()] = d.spellOut(t)
	}
	return &jsonschema.Schema{Ref: "#/definitions/" + t.Name()}
}

// spellOut returns a type's schema in full. It follows the rules of our decoder, which differ from encoding/json's.
func (d definitions) spellOut(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == textType:
		return ofTypes("string", "number", "boolean", "null")
	case t == flagType:
		return &jsonschema.Schema{Type: "boolean"}
	case t == perPlatformType:
		return ofTypes("string", "object")
	case t.Kind() == reflect.Slice:
		item := d.schemaOf(t.Elem())
		items := &jsonschema.Schema{Type: "array", Items: item}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{items, item}} // or a lone item
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: d.schemaOf(t.Elem())}
	}
	return d.object(t)
}

func (d definitions) object(t reflect.Type) *jsonschema.Schema {
	properties := jsonschema.NewProperties()
	otherForm := "null"
	if isSwitch(t) {
		otherForm = "boolean"
	}
	for _, field := range reflect.VisibleFields(t) {
		key := field.Tag.Get("key")
		if key == "" {
			continue
		}
		properties.Set(key, described(d.schemaOf(field.Type), field.Tag.Get("doc")))
		if field.Tag.Get("short") != "" {
			otherForm = "string"
		}
	}
	object := ofTypes("object", otherForm)
	if t == reflect.TypeFor[tag]() { // such as 1.20
		object = ofTypes("object", "string", "number", "boolean", "null")
	}
	object.Properties = properties
	object.AdditionalProperties = jsonschema.FalseSchema
	return object
}

func described(schema *jsonschema.Schema, description string) *jsonschema.Schema {
	if schema.Ref != "" { // draft-07 ignores what stands beside a $ref
		schema = &jsonschema.Schema{AllOf: []*jsonschema.Schema{schema}}
	}
	schema.Description = description
	return schema
}

func ofTypes(names ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": names}}
}

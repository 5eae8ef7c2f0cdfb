package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of build.yaml, for editors.
func Schema() ([]byte, error) {
	schema := schemaOf(documentType)
	schema.Version, schema.Title = "http://json-schema.org/draft-07/schema#", "Viaduct's build.yaml"
	schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Ignored: a home for anchors."}}
	return json.MarshalIndent(schema, "", "  ")
}

func ofTypes(names ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": names}}
}

// schemaOf follows the decoder's rules, which a reflector for encoding/json's would not.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == textType:
		return ofTypes("string", "number", "boolean", "null")
	case t == flagType:
		return &jsonschema.Schema{Type: "boolean"}
	case t.Kind() == reflect.Slice: // or a lone item
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: schemaOf(t.Elem())}, schemaOf(t.Elem())}}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem())}
	}
	object := ofTypes("object", "null")
	object.Properties, object.AdditionalProperties = jsonschema.NewProperties(), jsonschema.FalseSchema
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("key"); key != "" {
			property := schemaOf(field.Type)
			property.Description = field.Tag.Get("doc")
			if object.Properties.Set(key, property); field.Tag.Get("short") != "" {
				object.Extras = ofTypes("object", "string").Extras
			}
		}
	}
	return object
}

// Reference returns the tables of keys for the manual.
func Reference() string {
	var out strings.Builder
	table := func(title string, t reflect.Type) {
		fmt.Fprintf(&out, "\n### %s\n\n| key | type | is |\n|---|---|---|\n", title)
		referenceRows(&out, t, "")
	}
	table("Top level", documentType)
	table("A component", reflect.TypeFor[component]())
	return out.String() + "\n"
}

func referenceRows(out *strings.Builder, t reflect.Type, prefix string) {
	for _, field := range reflect.VisibleFields(t) {
		key, inner, kind := field.Tag.Get("key"), field.Type, "map"
		if key == "" {
			continue
		}
		path := prefix + key
		switch {
		case inner == textType:
			kind = "text"
		case inner == flagType:
			kind = "true, false"
		case inner.Kind() == reflect.Slice:
			kind, inner, path = "list", inner.Elem(), path+"[]"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", prefix+key, kind, strings.NewReplacer("<", `\<`, "_", `\_`).Replace(field.Tag.Get("doc")))
		switch {
		case key == "overrides":
			fmt.Fprintf(out, "| `%s.platforms` | list | %s |\n", path, fieldsOf(inner)["platforms"].Tag.Get("doc"))
		case inner.Kind() == reflect.Struct && key != "defaults" && key != "components":
			referenceRows(out, inner, path+".")
		}
	}
}

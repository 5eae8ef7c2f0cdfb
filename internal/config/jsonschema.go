package config

import (
	"encoding/json"
	"reflect"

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
	if isSwitch(t) {
		object = ofTypes("object", "boolean")
	}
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

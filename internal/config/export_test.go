package config

import (
	"fmt"
	"reflect"
	"strings"
)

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
		key := field.Tag.Get("key")
		if key == "" {
			continue
		}
		path := prefix + key
		inner := field.Type
		kind := "map"
		switch {
		case inner == textType:
			kind = "text"
		case inner == flagType:
			kind = "true, false"
		case isSwitch(inner):
			kind = "map, true, false"
		case inner.Kind() == reflect.Slice:
			kind = "list"
			inner = inner.Elem()
			path += "[]"
		}
		doc := strings.NewReplacer("<", `\<`, "_", `\_`).Replace(field.Tag.Get("doc"))
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", prefix+key, kind, doc)
		switch {
		case key == "overrides" && inner.Kind() == reflect.Struct:
			fmt.Fprintf(out, "| `%s.platforms` | list | %s |\n", path, fieldsOf(inner)["platforms"].Tag.Get("doc"))
		case inner.Kind() == reflect.Struct && key != "defaults" && key != "components":
			referenceRows(out, inner, path+".")
		}
	}
}

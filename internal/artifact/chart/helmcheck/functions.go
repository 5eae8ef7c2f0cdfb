package helmcheck

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// demand is the message of "required" or "fail".
type demand string

func (d demand) Error() string { return strings.TrimSpace(string(d)) }

// guessed lists the functions whose results a check can do without.
const guessed = `getHostByName mustToDuration durationSeconds durationMilliseconds
	durationMicroseconds durationNanoseconds durationMinutes durationHours durationDays durationWeeks durationRoundTo
	durationTruncateTo`

func (r *renderer) functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	maps.Copy(all, template.FuncMap{
		"toYaml":        toYAML,
		"mustToYaml":    toYAML,
		"toYamlPretty":  toYAML,
		"toToml":        toTOML,
		"mustToToml":    toTOML,
		"fromYaml":      func(text string) values { return mapFrom(text, unmarshalYAML) },
		"fromJson":      func(text string) values { return mapFrom(text, json.Unmarshal) },
		"fromYamlArray": func(text string) []any { return listFrom(text, unmarshalYAML) },
		"fromJsonArray": func(text string) []any { return listFrom(text, json.Unmarshal) },
		"fail":          func(message string) (string, error) { return "", demand(message) },
		"required":      required,
		"lookup":        r.guessMap,
		"fromToml":      r.guessMap,
	})
	for name := range strings.FieldsSeq(guessed) {
		all[name] = r.guessText
	}
	return all
}

func (r *renderer) guessMap(...string) values {
	r.isGuessed = true
	return values{}
}

func (r *renderer) guessText(...any) string {
	r.isGuessed = true
	return ""
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, demand(message)
	}
	return value, nil
}

func toYAML(value any) string {
	text, _ := yaml.Marshal(value) // Helm too gives "" for what YAML cannot hold
	return strings.TrimSuffix(string(text), "\n")
}

// toTOML stands in for a text that charts only pass on, into a ConfigMap or a Secret.
func toTOML(any) string { return "key = 1\n" }

func unmarshalYAML(text []byte, into any) error { return yaml.Unmarshal(text, into) }

// mapFrom returns a mistake as an entry, where charts look for it.
func mapFrom(text string, unmarshal func([]byte, any) error) values {
	parsed := values{}
	if err := unmarshal([]byte(text), &parsed); err != nil {
		return values{"Error": err.Error()}
	}
	return parsed
}

func listFrom(text string, unmarshal func([]byte, any) error) []any {
	parsed := []any{}
	if err := unmarshal([]byte(text), &parsed); err != nil {
		return []any{err.Error()}
	}
	return parsed
}

// bind gives a set of templates the two functions that run others of that set.
func (r *renderer) bind(set *template.Template) {
	set.Funcs(template.FuncMap{
		"include": func(name string, dot any) (string, error) { return r.include(set, name, dot) },
		"tpl": func(text string, dot any) (string, error) {
			if !strings.Contains(text, "{{") { // most calls, and a copy of the set is slow
				return withoutNoValue(text), nil
			}
			own, err := set.Clone()
			if err != nil {
				return "", err
			}
			r.bind(own.Option("missingkey=zero"))
			const name = "a text given to tpl"
			if _, err := own.New(name).Parse(`{{""}}` + text); err != nil { // an empty one would replace no earlier one
				return "", err
			}
			out, err := r.include(own, name, dot)
			return withoutNoValue(out), err
		},
	})
}

func (r *renderer) include(set *template.Template, name string, dot any) (string, error) {
	const maxDepth = 1000
	if r.depth > maxDepth {
		return "", errors.New(name + " includes itself without end")
	}
	r.depth++
	defer func() { r.depth-- }()
	var out strings.Builder
	err := set.ExecuteTemplate(&out, name, dot)
	return out.String(), err
}

// Package dialect translates the Go templates of ko and GoReleaser into those of build.yaml.
package dialect

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
)

// Vocabulary maps another tool's template values and functions to Viaduct's.
type Vocabulary map[string]string

const noCounterpart = ""

// With returns a copy of the dialect in which one value or function translates differently.
func (words Vocabulary) With(theirs, ours string) Vocabulary {
	words = maps.Clone(words)
	words[theirs] = ours
	return words
}

// WithEnv returns a copy of the dialect that inlines the config's own variables. The other tools' templates can read
// those variables, but Viaduct's cannot.
func (words Vocabulary) WithEnv(settings []conf.Value) Vocabulary {
	for _, setting := range settings {
		name, theirs, _ := strings.Cut(setting.Text, "=")
		ours, unknown := words.Translate(theirs)
		pipe := AsPipe(ours)
		if unknown != nil || Condition.MatchString(ours) {
			pipe = noCounterpart // or else it would read the shell's variable of that name
		}
		words = words.With(".Env."+name, pipe)
	}
	return words
}

const anAction = `\{\{.*?\}\}`

var (
	// Action matches one template action.
	Action = regexp.MustCompile(anAction)
	// Condition matches the start of a condition or of a variable.
	Condition = regexp.MustCompile(`\{\{(if|with|\$)`)
)

// AsPipe returns one expression for a template that has no conditions.
func AsPipe(template string) string {
	var parts []string
	actions := Action.FindAllString(template, -1)
	for i, text := range Action.Split(template, -1) {
		if text != "" || actions == nil {
			parts = append(parts, strconv.Quote(text))
		}
		if i < len(actions) {
			parts = append(parts, operand(strings.TrimSuffix(actions[i][2:], "}}")))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return `printf "` + strings.Repeat("%v", len(parts)) + `" ` + strings.Join(parts, " ")
}

// Translate returns an item as a Viaduct template, and lists the values and functions that Viaduct lacks.
func (words Vocabulary) Translate(item string) (translated string, unknown []string) {
	tree, err := parseTemplate(item)
	if err != nil {
		return item, []string{"end to its template"}
	}
	r := rewriter{words: words}
	translated = r.list(tree.Root)
	return shorter.Replace(translated), r.unknown
}

// These stand in for GoReleaser's .Arm. On linux/arm/v7 they give "7" and "v7"; on other architectures, "".
const (
	ArmVersion = `or (and (eq .Arch "arm") (trimPrefix "v" .Variant)) ""`
	ArmVariant = `{{if eq .Arch "arm"}}{{.Variant}}{{end}}`
)

// shorter simplifies the translations of expressions that nearly every GoReleaser config has.
var shorter = strings.NewReplacer(
	"{{if "+ArmVersion+"}}v{{"+ArmVersion+"}}{{end}}", ArmVariant,
	"{{with "+ArmVersion+"}}v{{.}}{{end}}", ArmVariant,
)

// WithValue lists the flags whose value may be the next item of a list.
var WithValue = []string{
	"-X", "-B", "-H", "-buildid", "-extld", "-extldflags", "-linkmode",
	"-tags", "-mod", "-pgo", "-buildmode", "-gcflags", "-asmflags", "-ldflags", "-installsuffix",
}

// FlagsOf splits an item into its flags, each with its value, unless an "if" spans them.
func FlagsOf(item conf.Value) (parts []conf.Value) {
	for _, part := range flag.FindAllString(item.Text, -1) {
		if !strings.HasPrefix(item.Text, "-") || !Parses(part) {
			return nil
		}
		parts = append(parts, conf.Value{Text: part, Line: item.Line})
	}
	return parts
}

var flag = regexp.MustCompile(`-` + restOfWord + `(?:\s+` + flagValue + `)?`)

// A flag's value is in quotes, or is a word that does not start with "-". A template action may hold spaces.
const (
	restOfWord = `(?:` + anAction + `|\S)*`
	flagValue  = `(?:'[^']*'|"(?:` + anAction + `|[^"])*"|(?:` + anAction + `|[^-\s])` + restOfWord + `)`
)

// TreeState is the template expression that gives "dirty" or "clean".
const TreeState = `or (and .Git.Dirty "dirty") "clean"`

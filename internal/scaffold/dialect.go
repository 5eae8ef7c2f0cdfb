package scaffold

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
)

// vocabulary maps another tool's template values and functions to Viaduct's.
type vocabulary map[string]string

const noCounterpart = ""

// with returns a copy of the dialect in which one value or function translates differently.
func (words vocabulary) with(theirs, ours string) vocabulary {
	words = maps.Clone(words)
	words[theirs] = ours
	return words
}

// withEnv returns a copy of the dialect that inlines the config's own variables. The other tools' templates can read
// those variables, but Viaduct's cannot.
func (words vocabulary) withEnv(settings []conf.Value) vocabulary {
	for _, setting := range settings {
		name, theirs, _ := strings.Cut(setting.Text, "=")
		ours, unknown := words.translate(theirs)
		pipe := asPipe(ours)
		if unknown != nil || condition.MatchString(ours) {
			pipe = noCounterpart // or else it would read the shell's variable of that name
		}
		words = words.with(".Env."+name, pipe)
	}
	return words
}

const anAction = `\{\{.*?\}\}`

var (
	// action matches one template action.
	action = regexp.MustCompile(anAction)
	// condition matches the start of a condition or of a variable.
	condition = regexp.MustCompile(`\{\{(if|with|\$)`)
)

// asPipe returns one expression for a template that has no conditions.
func asPipe(template string) string {
	var parts []string
	actions := action.FindAllString(template, -1)
	for i, text := range action.Split(template, -1) {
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

// translate returns an item as a Viaduct template, and lists the values and functions that Viaduct lacks.
func (words vocabulary) translate(item string) (translated string, unknown []string) {
	tree, err := parseTemplate(item)
	if err != nil {
		return item, []string{"end to its template"}
	}
	r := rewriter{words: words}
	translated = r.list(tree.Root)
	return shorter.Replace(translated), r.unknown
}

const (
	armVersion = `or (and (eq .Arch "arm") (trimPrefix "v" .Variant)) ""`
	armVariant = `{{if eq .Arch "arm"}}{{.Variant}}{{end}}`
)

// shorter simplifies the translations of expressions that nearly every GoReleaser config has.
var shorter = strings.NewReplacer(
	"{{if "+armVersion+"}}v{{"+armVersion+"}}{{end}}", armVariant,
	"{{with "+armVersion+"}}v{{.}}{{end}}", armVariant,
)

// withValue lists the flags whose value may be the next item of a list.
var withValue = []string{
	"-X", "-B", "-H", "-buildid", "-extld", "-extldflags", "-linkmode",
	"-tags", "-mod", "-pgo", "-buildmode", "-gcflags", "-asmflags", "-ldflags", "-installsuffix",
}

// flagsOf splits an item into its flags, each with its value, unless an "if" spans them.
func flagsOf(item conf.Value) (parts []conf.Value) {
	for _, part := range flag.FindAllString(item.Text, -1) {
		if !strings.HasPrefix(item.Text, "-") || !parses(part) {
			return nil
		}
		parts = append(parts, conf.Value{Text: part, Line: item.Line})
	}
	return parts
}

var flag = regexp.MustCompile(`-` + restOfWord + `(?:\s+` + flagValue + `)?`)

// A flag's value is in quotes, or is a word that is no flag. An action may hold blanks.
const (
	restOfWord = `(?:` + anAction + `|\S)*`
	flagValue  = `(?:'[^']*'|"(?:` + anAction + `|[^"])*"|(?:` + anAction + `|[^-\s])` + restOfWord + `)`
)

// treeState is the template expression that gives "dirty" or "clean".
const treeState = `or (and .Git.Dirty "dirty") "clean"`

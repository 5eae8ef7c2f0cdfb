package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/platforms"
)

// dialect maps another tool's template values to ours.
type dialect map[string]string

var (
	action = regexp.MustCompile(`\{\{.*?\}\}`)
	// In an action: a string, a value, or a function.
	word     = regexp.MustCompile(`"[^"]*"|(\.\w+)+|\b[a-zA-Z]\w*`)
	keywords = strings.Fields("if else end with not and or eq ne printf print index")
)

// translate drops the items whose templates have no counterpart, and notes them.
func (d *Draft) translate(words dialect, items ...string) (kept []string) {
	for _, item := range items {
		var unknown []string
		translated := action.ReplaceAllStringFunc(item, func(a string) string {
			return word.ReplaceAllStringFunc(a, func(w string) string {
				if ours, ok := words[w]; ok {
					return ours
				}
				if w[0] != '"' && w != ".Env" && !strings.HasPrefix(w, ".Env.") && !slices.Contains(keywords, w) {
					unknown = append(unknown, w)
				}
				return w
			})
		})
		switch parts := flagsOf(item); {
		case unknown == nil:
			kept = append(kept, translated)
		case len(parts) > 1: // keep the flags beside it
			kept = append(kept, d.translate(words, parts...)...)
		default:
			d.drop("%q: there is no %s", item, strings.Join(unknown, ", "))
			if n := len(kept); n > 0 && kept[n-1] == "-X" {
				kept = kept[:n-1]
			}
		}
	}
	return kept
}

var flagWithValue = regexp.MustCompile(`-(?:\{\{.*?\}\}|\S)*(?:\s+(?:'[^']*'|[^-\s](?:\{\{.*?\}\}|\S)*))?`)

func flagsOf(item string) []string {
	if !strings.HasPrefix(item, "-") {
		return nil
	}
	return flagWithValue.FindAllString(item, -1)
}

// goEnv takes out the variables that Viaduct sets itself.
func (d *Draft) goEnv(settings []string) (env []string, cgo string) {
	for _, setting := range settings {
		switch name, value, _ := strings.Cut(setting, "="); {
		case name == "CGO_ENABLED":
			if cgo = ""; value == "1" {
				cgo = "true"
			}
		case slices.Contains(platforms.GoVariables(), name):
			d.drop(`%s: say it in "platforms", such as linux/arm/v6`, setting)
		default:
			env = append(env, setting)
		}
	}
	return env, cgo
}

// goFlags takes out the flags that are on anyway, or that have keys of their own.
func goFlags(flags, ldflags []string) (rest, allLdflags []string) {
	for i := 0; i < len(flags); i++ {
		switch flag := flags[i]; {
		case flag == "-trimpath":
		case flag == "-ldflags" && i+1 < len(flags):
			i++
			ldflags = append(slices.Clip(ldflags), flags[i])
		case strings.HasPrefix(flag, "-ldflags="):
			ldflags = append(slices.Clip(ldflags), strings.TrimPrefix(flag, "-ldflags="))
		default:
			rest = append(rest, flag)
		}
	}
	return rest, ldflags
}

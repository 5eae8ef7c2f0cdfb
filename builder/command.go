package builder

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/platforms"
)

// ownEnv returns p.Env as NAME=value settings, sorted by name.
func (p Program) ownEnv() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		env = append(env, name+"="+p.Env[name])
	}
	return env
}

// settings returns the variables that are added to the go command's environment. The platform's variables come after
// p.Env, so they override p.Env.
func (p Program) settings(platform platforms.Platform) []string {
	cgo := "CGO_ENABLED=0"
	if p.Cgo {
		cgo = "CGO_ENABLED=1"
	}
	return slices.Concat(p.ownEnv(), platform.GoEnv(), []string{cgo})
}

func (p Program) verb() []string {
	if p.Test {
		return []string{"test", "-c"}
	}
	return []string{"build"}
}

// flags returns every flag except -ldflags. p.Flags come last, so they override the defaults.
func (p Program) flags() []string {
	flags := []string{"-trimpath", "-buildvcs=false"}
	if len(p.Tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(p.Tags, ","))
	}
	return append(flags, p.Flags...)
}

// ldflags returns the value of -ldflags, quoted in the syntax that the go command parses.
//
// That syntax has no escapes, so an argument cannot contain a space and both kinds of quote. Such an argument is passed
// in an environment variable, and restoreArguments puts it back on the linker's command line. The variable's name
// contains the argument's hash, so the build ID changes with the argument.
func ldflags(args []string) (value string, variables []string) {
	quoted := make([]string, len(args))
	for i, arg := range args {
		switch {
		case arg != "" && !strings.ContainsAny(arg, " \t\r\n") && !strings.ContainsAny(arg[:1], `'"`):
			quoted[i] = arg
		case !strings.Contains(arg, "'"):
			quoted[i] = "'" + arg + "'"
		case !strings.Contains(arg, `"`):
			quoted[i] = `"` + arg + `"`
		default:
			quoted[i] = "VIADUCT_ARG_" + cache.Key(arg)
			variables = append(variables, quoted[i]+"="+arg)
		}
	}
	return strings.Join(quoted, " "), variables
}

const restoreArguments = `-toolexec=sh -c '` +
	`for a do shift; case $a in VIADUCT_ARG_*) eval "a=\$$a";; esac; set -- "$@" "$a"; done; ` +
	`exec "$@"' sh`

var majorVersion = regexp.MustCompile(`^v([2-9]|[1-9]\d+)$`)

// outputName is the file that "go build -o DIR/" writes for a package.
func outputName(importPath string, p platforms.Platform) string {
	dir, name := path.Split(importPath)
	if dir != "" && majorVersion.MatchString(name) {
		name = path.Base(dir)
	}
	if p.OS == "windows" {
		name += ".exe"
	}
	return name
}

// These patterns match the flags that are safe to cache: flags that read no file and start no program outside the input
// key.
var (
	plainFlag = regexp.MustCompile(`^--?(trimpath|v|x|a|modcacherw|(tags|mod|p|installsuffix)=.*|` +
		`buildvcs=false|buildmode=(exe|default|pie)|pgo=(auto|off))$`)
	plainGcflag = regexp.MustCompile(`^([^-=]+=)?-(N|l|l=\d|B|e|C|m|m=\d|` +
		`dwarf=\w+|dwarflocationlists=\w+|trimpath=.*|spectre=.*)$`)
	plainLdflag = regexp.MustCompile(`^--?([sw](=\w+)?|` +
		`(X|buildid|B|H|extldflags|checklinkname|compressdwarf)=(?s:.*)|linkmode=internal)$`)
)

// untracked returns the first flag whose effect the input key cannot cover, or "".
func untracked(flags, linker []string) string {
	flags = withValues(flags, "tags", "mod", "p", "installsuffix", "buildmode", "pgo", "gcflags", "asmflags", "ldflags")
	for _, flag := range flags {
		_, value, _ := strings.Cut(flag, "=")
		switch gotool.FlagName(flag) {
		case "gcflags", "asmflags":
			for arg := range strings.FieldsSeq(value) {
				if !plainGcflag.MatchString(arg) {
					return flag
				}
			}
		case "ldflags":
			if untracked(nil, strings.Fields(value)) != "" {
				return flag
			}
		default:
			if !plainFlag.MatchString(flag) {
				return flag
			}
		}
	}
	for _, flag := range withValues(linker, "X", "buildid", "B", "H", "extldflags", "linkmode") {
		if !plainLdflag.MatchString(flag) {
			return flag
		}
	}
	return ""
}

// withValues rewrites "-name value" as "-name=value", for the named flags.
func withValues(args []string, names ...string) []string {
	var joined []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.Contains(arg, "=") && slices.Contains(names, gotool.FlagName(arg)) && i+1 < len(args) {
			i++
			arg = fmt.Sprintf("%s=%s", arg, args[i])
		}
		joined = append(joined, arg)
	}
	return joined
}

// Variables that change what the compiler emits, though "go env" does not list them.
var compilerVariables = []string{
	"GOCOMPILEDEBUG", "GOCLOBBERDEADHASH", "GOSSAHASH", "GO_EXTLINK_ENABLED", "GO_LDSO", "GOWASM", "GODEBUG",
}

func compilerSettings(environ []string) []string {
	values := map[string]string{}
	for _, setting := range environ {
		if name, value, _ := strings.Cut(setting, "="); slices.Contains(compilerVariables, name) {
			values[name] = value
		}
	}
	return Program{Env: values}.ownEnv()
}

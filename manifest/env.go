package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
)

func mergeEnv(base []string, ours map[string]string, os string) []string {
	inherited := map[string]string{"PATH": rootfs.UnixPath}
	if os == "windows" {
		inherited["PATH"] = rootfs.WindowsPath
	}
	var env []string
	for _, entry := range base {
		name, value, _ := strings.Cut(entry, "=")
		inherited[name] = value
		if _, replaced := ours[name]; !replaced {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		env = append(env, name+"="+expandOwn(ours[name], name, inherited[name]))
	}
	return env
}

// reference matches "$$" first, so that "$$PATH" is not read as a reference to PATH.
var reference = regexp.MustCompile(`\$\$|\$\w+|\$\{\w+\}`)

// expandOwn replaces a variable's references to itself with the base's value. It leaves any other "$", which may be
// meant for the program.
func expandOwn(value, name, inherited string) string {
	return reference.ReplaceAllStringFunc(value, func(found string) string {
		if found == "$"+name || found == "${"+name+"}" {
			return inherited
		}
		return found
	})
}

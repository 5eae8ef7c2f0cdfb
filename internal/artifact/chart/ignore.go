package chart

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/manifest"
)

const ignoreFile = ".helmignore"

// rule is a line of .helmignore.
type rule struct {
	pattern    string
	wholePath  bool
	onlyFolder bool
	negated    bool
}

type rules []rule

func readIgnoreFile(folder []manifest.File) (rules, error) {
	all := rules{{pattern: "templates/.?*", wholePath: true}} // Helm's own
	i := slices.IndexFunc(folder, func(f manifest.File) bool { return f.Path == "/"+ignoreFile })
	if i < 0 {
		return all, nil
	}
	text, err := contentOf(folder[i])
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if _, err := path.Match(line, ""); err != nil || strings.Contains(line, "**") {
			return nil, fmt.Errorf("%s: Helm does not take the pattern %q", ignoreFile, line)
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.onlyFolder = strings.CutSuffix(line, "/")
		r.wholePath = strings.Contains(line, "/")
		r.pattern = strings.TrimPrefix(line, "/")
		all = append(all, r)
	}
	return all, nil
}

// leavesOut reports whether a file, or a folder above it, is ignored.
func (all rules) leavesOut(file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		if slices.ContainsFunc(all, func(r rule) bool { return r.ignores(name, name != file) }) {
			return true
		}
	}
	return false
}

// ignores follows Helm, which differs from git: a negated rule leaves out everything that it does not match.
func (r rule) ignores(name string, isFolder bool) bool {
	if !r.wholePath {
		name = path.Base(name)
	}
	matches, _ := path.Match(r.pattern, name) // readIgnoreFile checked the pattern
	matches = matches && (isFolder || !r.onlyFolder)
	return matches != r.negated
}

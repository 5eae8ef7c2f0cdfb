package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

const (
	maxFileSize   = 4 << 20
	maxComponents = 2000
)

func find(named string) (string, error) {
	if named != "" && !isDir(named) {
		return named, nil
	}
	var found []string
	for _, name := range []string{"build.yaml", "build.yml"} {
		if _, err := os.Stat(filepath.Join(named, name)); !errors.Is(err, fs.ErrNotExist) {
			found = append(found, filepath.Join(named, name))
		}
	}
	switch {
	case len(found) > 1:
		both := Problem{Message: "there is both a build.yaml and a build.yml; delete one, or choose with -f"}
		return "", &Error{Problems: []Problem{both}}
	case len(found) == 1:
		return found[0], nil
	case named != "":
		return filepath.Join(named, "build.yaml"), nil
	}
	return "", ErrNoFile
}

// parse returns the file's only YAML document. It returns nil after a mistake that leaves nothing to decode.
func (p *Project) parse() (root *yaml.Node) {
	data, err := disk.ReadTextFile(p.File, maxFileSize)
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
		return nil
	}
	for doc, problem := range yamlfile.Documents(bytes.NewReader(data)) {
		switch node := yamlfile.Resolve(doc); {
		case problem != nil:
			at := Position{Line: problem.Line, Column: problem.Column}
			p.problems.Add(at, "%s%s", problem.Message, syntaxHint(data, problem.Line))
			return nil
		case yamlfile.IsNull(node):
		case root != nil:
			p.problems.Add(positionOf(node), `a second document starts here; remove the "---" before it`)
			return nil
		default:
			root = node
		}
	}
	if root == nil {
		p.problems.Add(Position{Line: 1, Column: 1}, "the file is empty; the smallest is \"components: [{name: app}]\"")
		return nil
	}
	lists := []*yaml.Node{root}
	for _, profile := range yamlfile.Pairs(yamlfile.Get(root, "profiles")) {
		lists = append(lists, profile)
	}
	for _, list := range lists {
		if components := yamlfile.Items(list, "components"); len(components) > maxComponents {
			at := positionOf(components[maxComponents])
			p.problems.Add(at, "there are %d components, and the limit is %d", len(components), maxComponents)
			return nil
		}
	}
	return root
}

func syntaxHint(data []byte, line int) string {
	hint, source := yamlfile.Hint(data, line)
	if hint == "" && strings.Contains(source, "{{") {
		return `; put quotes around a value with a template, as in "{{.Version}}-x"`
	}
	return hint
}

package scaffold

import (
	"maps"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	mainFile = "package main\n\nfunc main() {}\n"
	cgoFile  = "package main\n\nimport \"C\"\n\nfunc main() {}\n"
)

// project writes the module example.test/shop, with files in it.
func project(t *testing.T, files Files) string {
	all := Files{"go.mod": "module example.test/shop\n"}
	maps.Copy(all, files)
	root := t.TempDir()
	Write(t, root, all)
	return root
}

func git(t *testing.T, dir string, args ...string) {
	cmd := Command(t, "git", args...)
	cmd.Dir = dir
	Check(t, cmd.Run())
}

func lines(all ...string) string { return strings.Join(all, "\n") }

func notes(d *Draft) string { return lines(d.Dropped()...) }

// at returns a part of the written file on one line and without quotes, such as "components.0.go".
// A draft that config would refuse fails the test.
func at(t *testing.T, d *Draft, key string) string {
	t.Helper()
	text := Must(d.text())
	Check(t, check(t.Context(), text))
	n := Must(conf.FirstDocument("build.yaml", []byte(text)))
	for step := range strings.SplitSeq(key, ".") {
		if i := int(step[0] - '0'); i < len(yamlfile.Items(n)) {
			n = yamlfile.Items(n)[i]
		} else {
			n = conf.Get(n, step)
		}
	}
	return brief(n)
}

func brief(n *yaml.Node) string {
	var parts []string
	for key, value := range yamlfile.Pairs(n) {
		parts = append(parts, key.Value+": "+brief(value))
	}
	for _, item := range yamlfile.Items(n) {
		parts = append(parts, brief(item))
	}
	switch {
	case n != nil && n.Kind == yaml.MappingNode:
		return "{" + strings.Join(parts, ", ") + "}"
	case n != nil && n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return yamlfile.Text(n)
}

func expect(t *testing.T, d *Draft, want map[string]string) {
	t.Helper()
	for key, value := range want {
		Equal(t, key, at(t, d, key), value)
	}
}

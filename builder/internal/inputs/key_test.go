package inputs

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func newCache(t *testing.T) *cache.Cache {
	c := testenv.Must(cache.Open(t.Context(), t.TempDir()))
	t.Cleanup(c.Close)
	return c
}

// toolchainHash writes a fake Go installation with the edits into a new folder, and hashes it.
func toolchainHash(t *testing.T, version string, edits testenv.Files) string {
	root := t.TempDir()
	testenv.Write(t, root, testenv.Files{
		"tools/compile":          "compile",
		"tools/link":             "link",
		"tools/asm":              "asm",
		"tools/vet":              "vet",
		"pkg/include/textflag.h": "flags",
	})
	testenv.Write(t, root, edits)
	env := gotool.Env{GOVERSION: version, GOROOT: root, GOTOOLDIR: filepath.Join(root, "tools")}
	return OpenIndex(newCache(t), root, false).Toolchain(env)
}

func TestToolchainHashCoversTheToolsThatMakeABinary(t *testing.T) {
	original := toolchainHash(t, "go1.26.1", nil)
	testenv.Equal(t, "in another folder", toolchainHash(t, "go1.26.1", nil), original)
	testenv.Equal(t, "another version changes the hash", toolchainHash(t, "go1.26.2", nil) != original, true)
	for name, matters := range map[string]bool{
		"tools/compile":          true,
		"tools/compile.exe":      true,
		"tools/link":             true,
		"tools/asm":              true,
		"pkg/include/textflag.h": true,
		"tools/vet":              false,
	} {
		patched := toolchainHash(t, "go1.26.1", testenv.Files{name: "patched"})
		testenv.Equal(t, name+" changes the hash", patched != original, matters)
	}
}

const goMod = "module example.com/app\n\nrequire example.com/dep v1.0.0\n\nreplace example.com/dep => ./dep\n"

const mainFile = `package main

import (
	"embed"

	_ "example.com/app/lib"
	_ "example.com/dep"
)

//go:embed assets
var assets embed.FS

func main() {}
`

// project is a module with every kind of source. Its graphs share one cache, as the runs on one machine do.
type project struct {
	t     *testing.T
	tool  gotool.Tool
	env   gotool.Env
	cache *cache.Cache
}

func newProject(t *testing.T) project {
	tool := gotool.Tool{Dir: t.TempDir(), Environ: testenv.Environ(t)}
	tool = tool.With("GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0")
	testenv.Write(t, tool.Dir, testenv.Files{
		"go.mod":       goMod + "\ngo 1.24\n",
		"main.go":      mainFile,
		"assets/a.txt": "a",
		"lib/lib.go":   "package lib\n",
		"lib/data.s":   "#include \"value.h\"\n#include \"../shared.h\"\n",
		"lib/value.h":  "",
		"shared.h":     "",
		"dep/go.mod":   "module example.com/dep\n\ngo 1.24\n",
		"dep/dep.go":   "package dep\n",
	})
	return project{t: t, tool: tool, env: testenv.Must(tool.Env(t.Context())), cache: newCache(t)}
}

func (p project) graph() *Graph {
	index := OpenIndex(p.cache, p.tool.Dir, false)
	graph := testenv.Must(index.Graph(p.t.Context(), Query{Tool: p.tool, Env: p.env, Mains: []string{"."}}))
	testenv.Check(p.t, index.Save())
	return graph
}

func (p project) key() string {
	graph := p.graph()
	parts, unknown := graph.Sources(graph.Root("."))
	testenv.Equal(p.t, "why the inputs are unknown", unknown, "")
	return parts.Key()
}

func TestEachSourceChangesTheKey(t *testing.T) {
	p := newProject(t)
	before := p.key()
	for _, edit := range []struct{ name, content string }{
		{name: "main.go", content: mainFile + "\nvar edited int\n"},
		{name: "added.go", content: "package main\n"},
		{name: "lib/lib.go", content: "package lib\n\nvar edited int\n"},
		{name: "dep/dep.go", content: "package dep\n\nvar edited int\n"},
		{name: "assets/a.txt", content: "b"},
		{name: "assets/added.txt", content: ""},
		{name: "lib/value.h", content: "#define A 1\n"},
		{name: "shared.h", content: "#define B 1\n"},
		{name: "lib/data.s", content: "#include \"value.h\"\n"},
		{name: "resource.syso", content: "object"},
		{name: "default.pgo", content: "profile"},
		{name: "dep/go.mod", content: "module example.com/dep\n\ngo 1.23\n"},
		{name: "go.mod", content: goMod + "\ngo 1.24\n\ngodebug panicnil=1\n"},
	} {
		testenv.Write(t, p.tool.Dir, testenv.Files{edit.name: edit.content})
		after := p.key()
		testenv.Equal(t, edit.name+" changes the key", after != before, true)
		before = after
	}
}

func TestTheKeyIgnoresWhatIsNotCompiled(t *testing.T) {
	other := newProject(t)
	testenv.Write(t, other.tool.Dir, testenv.Files{
		"README.md":        "text",
		"main_test.go":     "package main\n",
		"main_windows.go":  "package main\n",
		"unused/unused.go": "package unused\n",
		"assets/.hidden":   "go:embed skips this file",
	})
	testenv.Equal(t, "the key in another folder, with unrelated files", other.key(), newProject(t).key())
}

func TestSourcesThatDoNotLoadHaveNoKey(t *testing.T) {
	p := newProject(t)
	testenv.Write(t, p.tool.Dir, testenv.Files{"lib/lib.go": "package lib\n\nimport _ \"example.com/app/missing\"\n"})
	graph := p.graph()
	parts, unknown := graph.Sources(graph.Root("."))
	testenv.Equal(t, "parts", len(parts), 0)
	testenv.Contains(t, unknown, "do not load")
}

func TestAGraphNoticesALaterEdit(t *testing.T) {
	p := newProject(t)
	graph := p.graph()
	testenv.Equal(t, "unchanged before the edit", graph.Unchanged(), true)
	testenv.Write(t, p.tool.Dir, testenv.Files{"assets/a.txt": "b"})
	testenv.Equal(t, "unchanged after the edit", graph.Unchanged(), false)
}

func TestChangedNamesTheToolchainBeforePackages(t *testing.T) {
	before := Parts{"package fmt": "1", "the toolchain": "1"}
	after := maps.Clone(before)
	testenv.Equal(t, "no change", after.Changed(before), "")
	after["package fmt"] = "2"
	testenv.Equal(t, "one change", after.Changed(before), "package fmt changed")
	after["the toolchain"] = "2"
	testenv.Equal(t, "two changes", after.Changed(before), "the toolchain and 1 more changed")
}

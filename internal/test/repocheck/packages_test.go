package repocheck

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// goPackage is what "go list" says of a package.
type goPackage struct {
	ImportPath string
	GoFiles    []string
	Imports    []string
	Export     string // the file of export data; set only with -export and -json=Export
}

// packages returns what "go list" finds for args, such as "-deps" and a pattern.
func packages(t *testing.T, args ...string) []goPackage {
	t.Helper()
	sources(t)
	list := append([]string{"list", "-json=ImportPath,GoFiles,Imports"}, args...)
	decoder := json.NewDecoder(strings.NewReader(Run(t, "go", list...)))
	var found []goPackage
	for decoder.More() {
		var p goPackage
		Check(t, decoder.Decode(&p))
		found = append(found, p)
	}
	return found
}

// sources reads the files that decide the module's imports, by their paths.
// "go test" reuses a result until a file changes that the test opened itself,
// and it does not see what a child process opens.
func sources(t *testing.T) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	root := Must(filepath.Abs("../../.."))
	Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		ignoredByGo := strings.HasPrefix(name, ".") || name == "testdata"
		if entry.IsDir() && ignoredByGo && path != root {
			return filepath.SkipDir
		}
		if name == "go.mod" || name == "go.sum" || filepath.Ext(name) == ".go" {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

package buildkit

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAFileIsHiddenWhateverItsName(t *testing.T) {
	for _, name := range []string{"!key", " key", "key ", `k\ey`, "[k]^ey", "k*", "keys/one"} {
		dir, elsewhere := t.TempDir(), t.TempDir()
		Write(t, elsewhere, Files{"Dockerfile": "FROM scratch\nCOPY . /"})
		Write(t, dir, Files{name: "", "key": ""})
		d := worker.Dockerfile{
			Context: dir,
			File:    filepath.Join(elsewhere, "Dockerfile"),
			Hidden:  []string{filepath.Join(dir, name), filepath.Join(dir, "keys")},
		}
		Equal(t, "the files beside "+name, fmt.Sprint(Must(Copies(d, arm64))[0].Files), "["+dir+"/key]")
	}
}

func TestOnbuildCopiesIntoTheNextStage(t *testing.T) {
	dir := t.TempDir()
	const source = "FROM scratch AS a\nONBUILD COPY web /\nFROM a\nONBUILD COPY . /"
	Write(t, dir, Files{"Dockerfile": source, "web/.env": ""})
	copies := Must(Copies(worker.Dockerfile{Context: dir, File: filepath.Join(dir, "Dockerfile")}, arm64))
	var got []string
	for _, c := range copies {
		got = append(got, fmt.Sprint(c.Line, c.Ships, c.Files))
	}
	Equal(t, "the copies", fmt.Sprint(got), "[2 true ["+dir+"/web/.env]]")
}

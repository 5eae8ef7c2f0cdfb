package owned_test

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// A sweep deletes the listed files, so a record must not be able to list one outside the folder.
func TestARecordCannotListAFileOutsideItsFolder(t *testing.T) {
	parent := t.TempDir()
	release := &record.Release{
		Schema: record.ReleaseSchema,
		Source: record.Source{Version: "v1", Config: "config"},
		Files:  []record.File{{Name: "../../notes", SHA256: Sum("mine")}},
	}
	Write(t, parent, Files{"dist/release.json": string(record.Encode(release)), "notes": "mine"})
	listed := owned.In(filepath.Join(parent, "dist")).Listed()
	Equal(t, "the record is listed", listed[filepath.Join(parent, "dist/release.json")], true)
	Equal(t, "the file outside is listed", listed[filepath.Join(parent, "notes")], false)
}

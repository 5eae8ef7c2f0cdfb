package record_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAPromotionKeepsNoFileThatCoversAChart(t *testing.T) {
	chart := record.ChartSpec{Name: "app", Version: "1"}
	release := &record.Release{
		Templates: record.Templates{Charts: []record.ChartSpec{chart}},
		Files: []record.File{
			chart.File(),
			record.NamedFile("SHA256SUMS", record.KindChecksums),
			record.NamedFile("SHA256SUMS.sigstore.json", record.KindSignature),
			record.NamedFile("provenance.intoto.json", record.KindProvenance),
			record.NamedFile("tool", record.KindBinary),
			record.NamedFile("tool.cdx.json", record.KindSBOM),
		},
	}
	Equal(t, "the files", fmt.Sprint(record.Names(release.WithoutDerived().Files)), "[tool tool.cdx.json]")
}

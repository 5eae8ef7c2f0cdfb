package record_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAPromotionRemakesASignatureWithItsFile(t *testing.T) {
	for _, kind := range []record.Kind{record.KindBinary, record.KindChart, record.KindRendered, record.KindChecksums} {
		f := record.NamedFile("file", kind)
		Equal(t, "the signature of a "+string(kind)+" file is remade", f.Signature().IsDerived(), f.IsDerived())
	}
}

package bundle_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func written(t *testing.T, format string, date time.Time) []byte {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("code")), nil }
	files := []manifest.File{
		{Path: "/top", Mode: fs.ModeDir | 0o755},
		{Path: "/top/tool", Mode: 0o755, Size: 4, Open: open},
	}
	var out bytes.Buffer
	Check(t, bundle.Write(&out, format, files, date))
	return out.Bytes()
}

func TestTheTimeZoneChangesNoByte(t *testing.T) {
	date := time.Unix(1e9, 0)
	for _, format := range []string{bundle.TarGz, bundle.Zip} {
		elsewhere := written(t, format, date.In(time.FixedZone("", 3600)))
		Equal(t, format, bytes.Equal(written(t, format, date), elsewhere), true)
	}
}

func TestAZipKeepsTheExecutableBit(t *testing.T) {
	content := written(t, bundle.Zip, time.Unix(0, 0))
	archive := Must(zip.NewReader(bytes.NewReader(content), int64(len(content))))
	Equal(t, "the content", string(Must(fs.ReadFile(archive, "top/tool"))), "code")
	Equal(t, "the mode", archive.File[1].Mode(), 0o755)
	Equal(t, "the year", archive.File[1].Modified.Year(), 1980)
}

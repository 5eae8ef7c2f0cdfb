package manifest

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"encoding/pem"
	"io"
	"io/fs"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/viaduct-build/viaduct/platforms"
)

// The IANA time zone database, release 2025c, which is in the public domain. It
// is a copy so that the base does not vary with the user's toolchain.
//
//go:generate cp $GOROOT/lib/time/zoneinfo.zip zoneinfo.zip
//go:embed zoneinfo.zip
var zoneinfo []byte

const (
	nonroot      = 65532
	certificates = "/etc/ssl/certs/ca-certificates.crt"

	passwd = "root:x:0:0:root:/root:/sbin/nologin\n" +
		"nonroot:x:65532:65532:nonroot:/home/nonroot:/sbin/nologin\n" +
		"nobody:x:65534:65534:nobody:/nonexistent:/sbin/nologin\n"
	group = "root:x:0:\nnonroot:x:65532:\nnobody:x:65534:\n"
)

// Static returns the built-in base: CA certificates, users, /tmp, a home and
// time zones. It holds no machine code, so it suits every Linux architecture.
func Static() (Base, error) {
	files, err := staticFiles()
	if err != nil {
		return Base{}, err
	}
	placed, err := Base{}.Place(files)
	if err != nil {
		return Base{}, err
	}
	var blob bytes.Buffer
	diffID, err := WriteLayer(&blob, "linux", placed[0])
	if err != nil {
		return Base{}, err
	}
	layer, err := partial.CompressedToLayer(hashedLayer{static.NewLayer(blob.Bytes(), types.OCILayer), diffID})
	if err != nil {
		return Base{}, err
	}
	image, err := Image(Base{}, platforms.Platform{OS: "linux"}, Config{
		User: "65532:65532", // numeric, so that Kubernetes' runAsNonRoot can check it
		Env: map[string]string{
			"PATH":          "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"SSL_CERT_FILE": certificates,
		},
	}, layer)
	byPath := map[string]File{}
	for _, f := range placed[0] {
		byPath[f.Path] = f
	}
	lstat := func(path string) (File, bool) {
		f, ok := byPath[path]
		return f, ok
	}
	return Base{Image: image, Lstat: lstat}, err
}

// hashedLayer spares a second pass over a layer whose diff ID is known.
type hashedLayer struct {
	partial.CompressedLayer
	diffID v1.Hash
}

func (l hashedLayer) DiffID() (v1.Hash, error) { return l.diffID, nil }

func staticFiles() ([]File, error) {
	var roots []byte
	for root := range bundle.Roots() {
		// PEM cannot say "distrusted after", so a root with that constraint is left out.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	files := []File{
		textFile(certificates, roots),
		textFile("/etc/passwd", []byte(passwd)),
		textFile("/etc/group", []byte(group)),
		textFile("/etc/nsswitch.conf", []byte("hosts: files dns\n")),
		{Path: "/tmp", Mode: fs.ModeDir | fs.ModeSticky | 0o777},
		{Path: "/root", Mode: fs.ModeDir | 0o700},
		{Path: "/home/nonroot", Mode: fs.ModeDir | 0o700, UID: nonroot, GID: nonroot},
	}
	zones, err := zip.NewReader(bytes.NewReader(zoneinfo), int64(len(zoneinfo)))
	if err != nil {
		return nil, err
	}
	for _, zone := range zones.File {
		files = append(files, File{
			Path: "/usr/share/zoneinfo/" + zone.Name,
			Mode: 0o644,
			Size: int64(zone.UncompressedSize64),
			Open: zone.Open,
		})
	}
	return files, nil
}

func textFile(path string, content []byte) File {
	return File{Path: path, Mode: 0o644, Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}}
}

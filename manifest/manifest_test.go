package manifest_test

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func file(path, content string) manifest.File {
	return manifest.File{Path: path, Mode: 0o755, Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}}
}

// If this changes, so does every user's digest: raise the number in builder's compression too.
func TestLayerDigest(t *testing.T) {
	var content strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&content, i*i)
	}
	var blob bytes.Buffer
	files := Must(manifest.Base{}.Place([]manifest.File{file("/usr/local/bin/app", content.String())}))[0]
	diffID := Must(manifest.WriteLayer(&blob, "linux", files))
	Equal(t, "diff ID", diffID.Hex, "2f16ad6729dab056dc02851923cf73571895fdfdfdf60b35935ab167480a5405")
	Equal(t, "digest", Sum(blob.String()), "a991b59e7d106b6a1a23c29d007f273757e24fbf6793f288d0fa656c0bad29ce")
}

func TestFileOfAnotherSizeFails(t *testing.T) {
	for _, size := range []int64{3, 5} {
		f := file("/app", "four")
		f.Size = size
		if _, err := manifest.WriteLayer(io.Discard, "linux", []manifest.File{f}); err == nil {
			t.Errorf("four bytes passed for %d", size)
		}
	}
}

func TestStatic(t *testing.T) {
	img := Must(manifest.Image(Must(manifest.Static()), Must(platforms.Parse("linux/loong64")), manifest.Config{}))
	Check(t, validate.Image(img))
	config := Must(img.ConfigFile())
	Equal(t, "platform and user", config.Platform().String()+" "+config.Config.User, "linux/loong64 65532:65532")
	Contains(t, strings.Join(config.Config.Env, " "),
		"PATH=/usr/local/sbin:/usr/local/bin:", "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt")

	files := Contents(t, img)
	Contains(t, files["etc/passwd"].Content, "nonroot:x:65532:65532:")
	Contains(t, files["etc/group"].Content, "nonroot:x:65532:")
	Equal(t, "/tmp", files["tmp/"].Mode, 0o1777)
	Equal(t, "the home's owner", files["home/nonroot/"].Uid, 65532)
	roots := files["etc/ssl/certs/ca-certificates.crt"].Content
	Equal(t, "roots", x509.NewCertPool().AppendCertsFromPEM([]byte(roots)) && strings.Count(roots, "BEGIN") > 100, true)
	berlin := Must(time.LoadLocationFromTZData("", []byte(files["usr/share/zoneinfo/Europe/Berlin"].Content)))
	_, offset := time.Date(2024, 7, 1, 0, 0, 0, 0, berlin).Zone()
	Equal(t, "Berlin in July", offset, 7200)
	for name, f := range files {
		if code, ok := platforms.Identify([]byte(f.Content)); ok {
			t.Errorf("%s is %s", name, code)
		}
	}
}

func TestPlaceOnUnknownBaseListsNoFolders(t *testing.T) {
	base := manifest.Base{Image: Shell("linux/amd64")}
	placed := Must(base.Place([]manifest.File{file("/tmp/app", ""), {Path: "/data", Mode: fs.ModeDir}}))[0]
	got := fmt.Sprint(len(placed), placed[0].Path, placed[0].Mode, placed[1].Path)
	Equal(t, "entries", got, "2/datadrwxr-xr-x/tmp/app")
}

func TestIndexRefusesTwins(t *testing.T) {
	_, err := manifest.Index([]v1.Descriptor{
		{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}},
		{Platform: &v1.Platform{OS: "linux", Architecture: "arm64", Variant: "v8"}},
	}, nil)
	Contains(t, fmt.Sprint(err), "two images are for linux/arm64")
}

func TestABasesLayersGetOCITypes(t *testing.T) {
	for docker, want := range map[types.MediaType]types.MediaType{
		types.DockerLayer: types.OCILayer,
		"application/vnd.docker.image.rootfs.diff.tar.zstd": types.OCILayerZStd,
	} {
		base := Must(mutate.Append(Shell("linux/amd64"), mutate.Addendum{Layer: Layer(), MediaType: docker}))
		img := Must(manifest.Image(manifest.Base{Image: base}, Must(platforms.Parse("linux/amd64")), manifest.Config{}))
		Equal(t, string(docker), Must(img.Manifest()).Layers[1].MediaType, want)
	}
}

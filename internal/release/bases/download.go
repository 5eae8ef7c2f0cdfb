package bases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

const maxDownload = 2 << 30

// download returns the file that d describes. The file is fetched only if the cache has no blob with its SHA-256.
func (s *Set) download(ctx context.Context, d config.Download, foreign foreignFiles) (manifest.File, error) {
	c, digest := s.options.Cache, v1.Hash{Algorithm: "sha256", Hex: d.SHA256}
	_, err := s.downloads.Get(d.URL+d.SHA256, func() (struct{}, error) {
		if c.HasBlob(digest) {
			return struct{}{}, nil
		}
		return struct{}{}, s.options.Policy.Do(ctx, "downloading "+d.Dst, func() error { return s.fetch(ctx, d) })
	})
	if err != nil {
		return manifest.File{}, err
	}
	head, size, err := readHead(c.BlobPath(digest))
	if err != nil {
		return manifest.File{}, err
	}
	code, isCode := platforms.Identify(head)
	if err := foreign.admit(code, "it", d.Dst, d.Placement); err != nil {
		return manifest.File{}, err
	}
	var mode os.FileMode
	if isCode || bytes.HasPrefix(head, []byte("#!")) {
		mode = 0o755
	}
	f := d.File(d.Dst, mode)
	f.Size = size
	f.Open = func() (io.ReadCloser, error) { return c.OpenBlob(digest) }
	return f, nil
}

func (s *Set) fetch(ctx context.Context, d config.Download) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: s.options.Policy.Transport()}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", d.URL, response.Status)
	}
	digest, _, err := s.options.Cache.Keep(http.MaxBytesReader(nil, response.Body, maxDownload))
	if errors.As(err, new(*http.MaxBytesError)) {
		return fmt.Errorf("%s is larger than %d GiB, the limit", d.URL, maxDownload>>30)
	}
	if err == nil && digest.Hex != d.SHA256 {
		return fmt.Errorf("%s has the SHA-256 %s, and not %s", d.URL, digest.Hex, d.SHA256)
	}
	return err
}

func readHead(name string) (head []byte, size int64, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	head, err = io.ReadAll(io.LimitReader(file, platforms.HeaderSize))
	if err != nil {
		return nil, 0, err
	}
	size, err = file.Seek(0, io.SeekEnd)
	return head, size, err
}

package forge

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/viaduct-build/viaduct/internal/record"
)

// Download streams a file from the page's public address to read, which starts over after a passing fault.
// It fails with fs.ErrNotExist if the forge has no such file. listed is what the page holds.
func (c *drafting) Download(ctx context.Context, listed Assets, f record.File, read func(io.Reader) error) error {
	return c.retry(ctx, func() error {
		err := c.stream(ctx, record.Downloads{URL: c.page.DownloadsURL, Page: true}.Of(f), read)
		if !hasStatus(err, http.StatusNotFound) {
			return err
		}
		missing := fmt.Errorf("%w: %w", fs.ErrNotExist, err)
		copies := listed.For(f)
		if len(copies) == 0 {
			return missing
		}
		// GitHub serves a private repository's files only through its API.
		repository, err := get[struct{ Private bool }](ctx, c.connection, "")
		if err != nil {
			return err
		}
		if !repository.Private {
			return missing
		}
		return c.stream(ctx, c.driver.DownloadURL(copies[0].ID, copies[0].UUID), read)
	})
}

func (c *connection) stream(ctx context.Context, address string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/octet-stream")
	response, err := c.send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(response.Body)
}

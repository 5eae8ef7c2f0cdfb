package check

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// DownloadURL checks the files at the address that the release gives for them. It sends no credentials. A release's
// own page is a destination, and is checked as one.
func (c Consumer) DownloadURL(release *record.Release, policy network.Policy) []Check {
	at := release.Downloads
	switch {
	case at.URL == "" || !release.Pushed || at.Page && release.Page() != nil:
		return nil
	case at.Page:
		const note = Note("it is the page of the release that this one was promoted from, and was not read")
		return []Check{Known(Item{Place: at.URL, Kind: "page", Name: release.Version}, note)}
	}
	client := &http.Client{Transport: policy.Transport()}
	download := func(ctx context.Context, f record.File, read func(io.Reader) error) error {
		return policy.Do(ctx, at.Of(f), func() error { return get(ctx, client, at.Of(f), read) })
	}

	served := slices.DeleteFunc(slices.Clone(release.Files), record.File.IsInternal)
	return c.Files(release, Server{Place: at.URL, Files: served, Download: download})
}

func get(ctx context.Context, client *http.Client, address string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "viaduct")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return read(response.Body)
	case http.StatusNotFound, http.StatusGone:
		return fs.ErrNotExist
	}
	return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
}

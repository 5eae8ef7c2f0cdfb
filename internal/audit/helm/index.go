package helm

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// IndexedVersions lists the chart's versions in the index.yaml of its HTTP repository.
// They are spelled as OCI tags, with "_" in place of "+".
func (c *Chart) IndexedVersions(ctx context.Context, policy network.Policy) (versions []string, err error) {
	var index []byte
	httpClient := http.Client{Transport: policy.Transport()}
	defer httpClient.CloseIdleConnections()
	err = policy.Do(ctx, "reading "+c.Repository, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Repository+"/index.yaml", nil)
		if err != nil {
			return err
		}
		resp, err := httpClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("its index.yaml answers %s", resp.Status)
		}
		index, err = disk.ReadText(resp.Body, source.MaxInput)
		return err
	})
	if err != nil {
		return nil, err
	}
	for doc, problem := range yamlfile.Documents(bytes.NewReader(index)) {
		if problem != nil {
			return nil, fmt.Errorf("index.yaml:%w", problem)
		}
		for _, entry := range yamlfile.Items(doc, "entries", c.Name) {
			versions = append(versions, strings.ReplaceAll(yamlfile.Text(entry, "version"), "+", "_"))
		}
	}
	return slices.Compact(versions), nil
}

// Package location reads where a store is said to be, without opening it.
package location

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

var schemes = []string{"s3", "gs", "azblob", "oci"}

// The query options of each scheme. None can hold a secret.
var options = map[string][]string{
	"s3":     {"region", "endpoint", "use_path_style", "profile"},
	"azblob": {"storage_account"},
}

// IsFolder reports whether a location is a path, and no URL.
func IsFolder(location string) bool { return !strings.Contains(location, "://") }

// Check refuses what cannot name a store.
func Check(location string) error {
	if IsFolder(location) {
		return nil
	}
	_, err := Parse(location)
	return err
}

// Parse reads a store's URL. It quotes no more of it than it must, in case there is a secret in it.
func Parse(location string) (*url.URL, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		return nil, errors.New("a store is a folder, or a URL such as s3://bucket/prefix")
	}
	if u.User != nil || strings.Contains(u.Query().Get("endpoint"), "@") {
		return nil, errors.New("a store's URL holds no credentials; they come from the environment")
	}
	if !slices.Contains(schemes, u.Scheme) {
		hint := suggest.Hint(u.Scheme, schemes)
		return nil, fmt.Errorf("a store is a folder, s3://, gs://, azblob:// or oci://, not %s://%s", u.Scheme, hint)
	}
	known := options[u.Scheme]
	for _, name := range slices.Sorted(maps.Keys(u.Query())) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s:// has no option %q%s", u.Scheme, name, suggest.Hint(name, known))
		}
	}
	if u.Scheme == "oci" && !isRepository(Repository(u)) {
		const example = "oci://ghcr.io/acme/releases"
		return nil, fmt.Errorf("oci://%s does not name a repository, such as %s", Repository(u), example)
	}
	return u, nil
}

// Repository returns the one that an oci:// URL names.
func Repository(u *url.URL) string { return strings.TrimRight(u.Host+u.Path, "/") }

func isRepository(name string) bool {
	ref, err := registry.ParseReference(name, "")
	return err == nil && ref.Tag == "" && strings.Contains(name, "/")
}

// GoCacheDir is the folder of a store that holds compiled Go packages.
const GoCacheDir = "go-cache"

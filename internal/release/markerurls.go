package release

import (
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// movedMarkers returns markers as the store of a promotion must hold them.
// A marker that holds the address of the first store gets the new store's, and is refused if that is not known.
func movedMarkers(markers []record.Marker, fromStore string, p Promotion) ([]record.Marker, error) {
	moved := slices.Clone(markers)
	for i, m := range markers {
		address, hasAddress := addressIn(m)
		if !hasAddress {
			continue
		}
		next, isKnown := p.ToURL, p.ToURL != ""
		if !isKnown {
			next, isKnown = addressOfOtherStore(address, fromStore, p.ToStore)
		}
		if !isKnown {
			const cure = "say where the new store is served with --to-url"
			const misleading = "%s holds the address %s, which would lead to the first store; %s"
			return nil, exitcode.Refuse(misleading, m.Name, address, cure)
		}
		moved[i].Content = strings.Replace(m.Content, address, strings.TrimRight(next, "/"), 1)
	}
	return moved, nil
}

// addressIn returns the URL or the absolute path that stands before the version in a marker.
func addressIn(m record.Marker) (string, bool) {
	content := strings.TrimRight(strings.TrimSpace(m.Content), "/")
	address := strings.TrimSuffix(content, "/"+record.MarkedVersion(m.Content))
	return address, strings.Contains(address, "://") || strings.HasPrefix(address, "/")
}

// addressOfOtherStore works out the new store's address where the first store's is its location, or ends in its
// bucket and prefix, as https://storage.googleapis.com/BUCKET/PREFIX does. Both stores must be of one service.
func addressOfOtherStore(address, fromStore, toStore string) (string, bool) {
	toStore, _, hasOptions := strings.Cut(strings.TrimRight(toStore, "/"), "?")
	if address == fromStore && !location.IsFolder(toStore) && !hasOptions {
		return toStore, true
	}
	fromScheme, fromPath, _ := strings.Cut(fromStore, "://")
	toScheme, toPath, _ := strings.Cut(toStore, "://")
	host, endsInStore := strings.CutSuffix(address, "/"+fromPath)
	isSameService := fromScheme == toScheme && !location.IsFolder(fromStore) && !hasOptions
	// Any other host may be a mirror of that one bucket, or belong to one region.
	isGeneralHost := host == "https://storage.googleapis.com" || host == "https://s3.amazonaws.com"
	return host + "/" + toPath, endsInStore && isSameService && isGeneralHost
}

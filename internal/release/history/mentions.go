package history

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/version"
)

// versionLike matches a word that could be a version, without any full stop that follows it.
var versionLike = regexp.MustCompile(`[A-Za-z0-9](?:[A-Za-z0-9._+-]*[A-Za-z0-9])?`)

// smallText is an object that may name releases.
type smallText struct {
	text   string
	isLink bool // the text is the path of a folder that the object links to
	info   store.Info
}

// readMarkers sets Markers and Mentions from the objects that have the given keys.
func (inv *Inventory) readMarkers(ctx context.Context, in store.Store, keys []string) error {
	found, err := parallel.Map(ctx, keys, func(ctx context.Context, key string) (smallText, error) {
		return readIfSmallText(ctx, in, key)
	})
	inv.Markers = map[string]Marker{}
	inv.Mentions = map[string][]string{}
	for i, object := range found {
		if words := versionLike.FindAllString(object.text, -1); len(words) > 0 {
			inv.Mentions[keys[i]] = words
		}
		v := record.MarkedVersion(object.text)
		isOneWord := len(strings.Fields(object.text)) == 1
		if isOneWord && record.ValidVersion(v) && !object.isLink {
			inv.Markers[keys[i]] = Marker{Exists: true, Content: object.text, Version: v, Info: object.info}
		}
	}
	return err
}

// readIfSmallText reads only the start of an object, which may be a large file of somebody else's.
func readIfSmallText(ctx context.Context, in store.Store, key string) (smallText, error) {
	const longest = 4 << 10
	var content []byte
	info, err := in.Read(ctx, key, func(r io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(r, longest))
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return smallText{}, nil
	}
	var link *store.LinkError
	if errors.As(err, &link) && !isReleaseFolder(ctx, in, key) {
		return smallText{text: link.Target, isLink: true}, nil
	}
	if err != nil || len(content) == longest {
		return smallText{}, err
	}
	text, err := disk.ReadText(bytes.NewReader(content), longest)
	if err != nil {
		return smallText{}, nil //nolint:nilerr // what is no text names no release
	}
	return smallText{text: string(text), info: info}, nil
}

// isReleaseFolder reports whether a link stands in for the folder of the version that it is named after.
// A listing does not follow links, so it would overlook that release.
func isReleaseFolder(ctx context.Context, in store.Store, key string) bool {
	release, _ := Releases{Store: in}.Find(ctx, key) // the record of another version is an error
	return release != nil
}

// MentionsOf returns the names of the objects that mention a version, apart from the markers that name it.
func (inv *Inventory) MentionsOf(v string) (names []string) {
	spellsIt := func(word string) bool { return version.Spells(word, v) }
	for name, words := range inv.Mentions {
		if inv.Markers[name].Version != v && slices.ContainsFunc(words, spellsIt) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

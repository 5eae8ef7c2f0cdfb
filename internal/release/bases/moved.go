package bases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/platforms"
)

// recordedBase is a reference that a release was built from, and whose tag can move.
type recordedBase struct {
	key    string
	ref    registry.Reference
	digest v1.Hash // zero if the record pins only single images
	// images holds the image that each platform got. It is zero where the record does not say, as for a Dockerfile.
	images map[platforms.Platform]v1.Hash
}

// Moved returns the keys of a release's bases that now give another image for one of its platforms. An error names the
// bases that could not be checked, and the result still lists the others. A base in a layout is taken relative to dir.
func Moved(ctx context.Context, client *registry.Client, release *record.Release, dir string) ([]string, error) {
	all := recordedBases(release, dir)
	type answer struct {
		moved bool
		err   error
	}
	answers, err := parallel.Map(ctx, all, func(ctx context.Context, b recordedBase) (answer, error) {
		moved, err := b.differsAt(ctx, client, b.ref.Identifier())
		return answer{moved: moved, err: err}, nil
	})
	var moved []string
	for i, a := range answers {
		if a.err != nil {
			err = errors.Join(err, fmt.Errorf("base %s: %w", all[i].key, a.err))
		} else if a.moved {
			moved = append(moved, all[i].key)
		}
	}
	return moved, err
}

// AgainstLock returns the keys of a release's bases for which the lock pins another image. A pin that cannot be read
// counts as another image, unless it is the record's own digest.
func AgainstLock(
	ctx context.Context, client *registry.Client, release *record.Release, dir string, lock *record.Lock,
) (keys []string) {
	for _, b := range recordedBases(release, dir) {
		locked, isLocked := lock.Bases[b.key]
		if !isLocked {
			continue
		}
		differs, err := b.differsAt(ctx, client, locked.Digest.String())
		if differs || err != nil && locked.Digest != b.digest {
			keys = append(keys, b.key)
		}
	}
	return keys
}

// recordedBases returns a release's bases in the order of their keys. It leaves out those that are named by digest.
func recordedBases(release *record.Release, dir string) (all []recordedBase) {
	byKey := map[string]recordedBase{}
	add := func(name string, p platforms.Platform, image v1.Hash) {
		ref, err := registry.ParseReference(name, dir)
		if err != nil || ref.Digest != "" {
			return
		}
		key := keyOf(name, ref)
		if _, seen := byKey[key]; !seen {
			images := map[platforms.Platform]v1.Hash{}
			byKey[key] = recordedBase{key: key, ref: ref, digest: release.Bases[key], images: images}
		}
		if byKey[key].images[p] == (v1.Hash{}) {
			byKey[key].images[p] = image
		}
	}
	var images []record.Image
	for _, c := range release.Components {
		images = append(images, c.Images...)
	}
	for _, img := range images {
		if name, digest, ok := movableBase(release, img, dir); ok {
			add(name, img.Platform, digest)
		}
		for _, key := range img.Reads {
			add(key, img.Platform, v1.Hash{})
		}
	}
	// Older records do not say which image read a reference, and no image reads the toolchain of a raw binary.
	for key := range release.Bases {
		if _, seen := byKey[key]; !seen {
			for _, p := range platformsOf(release, images) {
				add(key, p, v1.Hash{})
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	return all
}

func keyOf(name string, ref registry.Reference) string {
	if ref.Layout != "" {
		return name
	}
	return ref.Canonical()
}

// movableBase returns the reference and the digest of an image's base, unless build.yaml named that base by digest.
func movableBase(release *record.Release, img record.Image, dir string) (name string, digest v1.Hash, ok bool) {
	name, text, _ := strings.Cut(img.Base, "@")
	digest, digestErr := v1.NewHash(text)
	ref, refErr := registry.ParseReference(name, dir)
	if digestErr != nil || refErr != nil { // a built-in base, or a Dockerfile
		return "", digest, false
	}
	if _, byTag := release.Bases[keyOf(name, ref)]; byTag {
		return name, digest, true
	}
	// A rerun that found the tag moved has pinned the image by its own digest.
	ref.Digest = text
	_, byImage := release.Bases[ref.Canonical()]
	return name, digest, byImage && ref.Tag != ""
}

func platformsOf(release *record.Release, images []record.Image) (all []platforms.Platform) {
	for _, img := range images {
		all = append(all, img.Platform)
	}
	for _, f := range release.Files {
		if f.Platform.OS != "" {
			all = append(all, f.Platform)
		}
	}
	return all
}

// differsAt reports whether a tag or a digest gives any of the base's platforms another image than the release has.
func (b recordedBase) differsAt(ctx context.Context, client *registry.Client, ref string) (bool, error) {
	repo, err := client.Source(b.ref)
	if err != nil {
		return false, err
	}
	top, err := repo.Manifest(ctx, ref)
	if err != nil {
		return false, err
	}
	now, err := verify.Offers(ctx, repo, top)
	if err != nil {
		return false, err
	}
	for p, was := range b.images {
		if was == (v1.Hash{}) {
			was, err = b.imageFor(ctx, repo, p)
		}
		if errors.Is(err, registry.ErrNotFound) { // the registry has dropped what the tag named
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if pickedDigest(now, p) != was {
			return true, nil
		}
	}
	return false, nil
}

// imageFor returns the image that the recorded digest gives a platform.
func (b recordedBase) imageFor(ctx context.Context, repo registry.Repository, p platforms.Platform) (v1.Hash, error) {
	top, err := repo.Manifest(ctx, b.digest.String())
	if err != nil {
		return v1.Hash{}, err
	}
	offers, err := verify.Offers(ctx, repo, top)
	return pickedDigest(offers, p), err
}

// pickedDigest returns the image that a build would take, or zero. A patch of Windows raises the revision, so the
// revision plays no part in the choice.
func pickedDigest(offers []verify.Offer, p platforms.Platform) v1.Hash {
	p.OSVersion = verify.WindowsBuild(p.OSVersion)
	offer, _, _ := pick(offers, p)
	return offer.Digest
}

// NoteMoved warns that the run keeps an earlier run's images of a base, although the base's tag has moved.
func (s *Set) NoteMoved(key string) {
	_, _ = s.moved.Get(key, func() (struct{}, error) {
		s.options.Log.Warn("base %s has moved, and this version keeps the base of its earlier run\n"+
			"  to release on the new base, give the build a version of its own", key)
		return struct{}{}, nil
	})
}

// HasMoved reports whether a target's image keeps a base whose tag has moved.
func (s *Set) HasMoved(t config.Target) bool {
	keyOf := func(source config.Source, _ platforms.Platform) string { return source.Key() }
	return slices.ContainsFunc(t.SourceKeys(keyOf), func(key string) bool {
		_, moved := s.moved.Peek(key)
		return moved
	})
}

package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// image is one platform's image of a component.
type image struct {
	record.Image
	place      Place
	repository string
	rank       int // its position in its index
}

func imagesOf(r *record.Release) map[string]image {
	all := map[string]image{}
	for _, c := range r.Components {
		for i, img := range c.Images {
			place := Place{Component: c.Name, Platform: platformName(img.Platform)}
			all[c.Name+" "+place.Platform] = image{Image: img, place: place, repository: c.Repository, rank: i}
		}
	}
	return all
}

// imageJobs returns a job for each image that differs. Every component's first platform comes first, so that a
// comparison that runs out of time has seen something of each.
func (c *comparison) imageJobs() (jobs []job) {
	from, to := imagesOf(c.from.Release), imagesOf(c.to.Release)
	fromTargets, toTargets := targetsOf(c.from.Release), targetsOf(c.to.Release)
	keys := keysOf(from, to)
	slices.SortStableFunc(keys, func(a, b string) int { return to[a].rank - to[b].rank })
	for _, key := range keys {
		was, inFrom := from[key]
		now, inTo := to[key]
		place := cmp.Or(now.place, was.place)
		switch {
		case inFrom && inTo && was.Digest != now.Digest:
			jobs = append(jobs, func(ctx context.Context) findings { return c.compareImages(ctx, was, now) })
		case inFrom != inTo && slices.Contains(fromTargets, place) && slices.Contains(toTargets, place):
			change := imageChange(was, now) // the platform stays, with other outputs
			change.Action = actionOf(inFrom, inTo)
			jobs = append(jobs, known(at(place, []Change{change})))
		}
	}
	return jobs
}

func known(changes []Change) job {
	return func(context.Context) findings { return findings{changes: changes} }
}

func imageChange(was, now image) Change {
	name := cmp.Or(now.place.Component, was.place.Component)
	return Change{Kind: Image, Name: name, Action: Changed, Where: []Place{{FromSize: was.Bytes, ToSize: now.Bytes}}}
}

func (c *comparison) compareImages(ctx context.Context, was, now image) findings {
	changes := c.baseChanges(was, now)
	inside, gap := c.insideImages(ctx, was, now)
	changes = append(changes, inside...)
	var gaps []Gap
	if gap != nil {
		gap.Where = []Place{now.place}
		gaps = append(gaps, *gap)
		changes = append(changes, c.recordedPrograms(was.Programs, now.Programs)...)
	}
	// A new date alone changes the compressed size by a few bytes, which is no news.
	resized := was.Bytes != now.Bytes && slices.ContainsFunc(changes, changesLayers)
	unexplained := len(changes) == 0 && (gap != nil || c.isOneVersion())
	if resized || unexplained {
		changes = append(changes, imageChange(was, now))
	}
	return findings{changes: at(now.place, changes), gaps: gaps}
}

func changesLayers(c Change) bool { return c.Kind == Base || c.Kind == Program || c.Kind == Content }

// insideImages compares the settings and then the layers. A gap says which of them could not be read.
func (c *comparison) insideImages(ctx context.Context, was, now image) ([]Change, *Gap) {
	before, fromErr := openImage(ctx, c.from, was)
	after, toErr := openImage(ctx, c.to, now)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, &Gap{What: "the settings, modules and files of images", Why: reason(err)}
	}
	changes := c.settingChanges(before, after)
	// The files of another base would hide every other difference. A Dockerfile's image does not show where its base
	// ends.
	onlyOurs := was.Base != now.Base && was.Base != config.FromDockerfile && now.Base != config.FromDockerfile
	oldFiles, fromErr := c.filesNotIn(ctx, before, after, onlyOurs)
	newFiles, toErr := c.filesNotIn(ctx, after, before, onlyOurs)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return changes, &Gap{What: "the modules and files of images", Why: reason(err)}
	}
	return append(changes, c.memberChanges(oldFiles, newFiles)...), nil
}

func reason(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "the time ran out"
	}
	return err.Error()
}

// recordedPrograms compares programs by what the records say of them.
func (c *comparison) recordedPrograms(from, to []record.Program) []Change {
	asListing := func(programs []record.Program) listing {
		all := listing{}
		for _, p := range programs {
			all[p.Path] = member{Sum: p.Digest.Hex, Size: p.Size, Go: map[string]string{goVersion: p.GoVersion}}
		}
		return all
	}
	return c.memberChanges(asListing(from), asListing(to))
}

// opened is an image whose manifest and config have been read.
type opened struct {
	side     string
	repo     registry.Repository
	manifest registry.Manifest
	config   *v1.ConfigFile
}

func openImage(ctx context.Context, side Side, img image) (opened, error) {
	if side.Images == nil {
		return opened{}, fmt.Errorf("%s: %w", side.Name, errOutOfReach)
	}
	o := opened{side: side.Name}
	var err error
	o.repo, err = side.Images(img.repository)
	if err == nil {
		o.manifest, err = o.repo.Manifest(ctx, img.Digest.String())
	}
	if err == nil {
		o.config, err = registry.Image(ctx, o.repo, o.manifest).ConfigFile()
	}
	if err == nil && len(o.config.RootFS.DiffIDs) != len(o.manifest.Layers) {
		err = errors.New("an image's config and manifest disagree about its layers")
	}
	if err != nil {
		return opened{}, fmt.Errorf("%s: %w", side.Name, err)
	}
	return o, nil
}

// filesNotIn lists the files in the layers of img that the other image lacks.
func (c *comparison) filesNotIn(ctx context.Context, img, other opened, onlyOurs bool) (listing, error) {
	history := slices.DeleteFunc(slices.Clone(img.config.History), func(h v1.History) bool { return h.EmptyLayer })
	files := listing{}
	for i, layer := range img.manifest.Layers {
		isOurs := i < len(history) && history[i].CreatedBy == "viaduct"
		isShared := slices.Contains(other.config.RootFS.DiffIDs, img.config.RootFS.DiffIDs[i])
		if isShared || onlyOurs && !isOurs || !layer.MediaType.IsDistributable() {
			continue
		}
		listed, err := c.remembered("layer "+layer.Digest.Hex, func() (listing, error) {
			return listLayer(img.repo.Blob(ctx, layer))
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", img.side, err)
		}
		maps.Copy(files, listed)
	}
	return files, nil
}

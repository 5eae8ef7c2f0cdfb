package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Survey says what the tags of some repositories name now, whoever made them.
type Survey struct {
	// Tags has the tags on each manifest.
	Tags map[record.Subject][]string
	// Reached has the tags that lead to a manifest by way of one that no record names. An example is the tag of an
	// index that was put together by hand from a release's images.
	Reached map[record.Subject][]string
	// Placeholders has the tags that a run has died removing.
	Placeholders map[record.Name]v1.Hash
	// Unread says of each repository whose tags are not all known why that is.
	Unread map[string]error
}

// SurveyTags reads every tag of the repositories that hold the given releases. It makes one request for each tag, and
// one more for each manifest that no record of the inventory names.
func (inv *Inventory) SurveyTags(
	ctx context.Context, images staging.Images, of []Stored, log *progress.Log,
) (Survey, error) {
	s := surveyor{
		Survey: Survey{
			Tags:         map[record.Subject][]string{},
			Reached:      map[record.Subject][]string{},
			Placeholders: map[record.Name]v1.Hash{},
			Unread:       map[string]error{},
		},
		images:   images,
		log:      log,
		recorded: map[record.Subject]bool{},
		listed:   map[string][]string{},
	}
	for _, release := range inv.Releases {
		s.learn(release)
	}
	repositories := map[string]bool{}
	for _, release := range of {
		for _, subject := range release.Manifests() {
			repositories[subject.Repository] = true
		}
	}
	for _, repository := range slices.Sorted(maps.Keys(repositories)) {
		if err := s.read(ctx, repository); err != nil {
			s.Unread[repository] = err
		}
	}
	return s.Survey, ctx.Err()
}

type surveyor struct {
	Survey
	images   staging.Images
	log      *progress.Log
	recorded map[record.Subject]bool
	listed   map[string][]string // the tags that records list, by repository
}

func (s surveyor) learn(release Stored) {
	for _, subject := range release.Manifests() {
		s.recorded[subject] = true
	}
	for _, t := range release.TagsEverywhere() {
		s.listed[t.Repository] = append(s.listed[t.Repository], t.Tag)
	}
}

// sighting is what one tag names.
type sighting struct {
	digest        v1.Hash // zero if the tag is missing
	reaches       []v1.Hash
	isPlaceholder bool
}

func (s surveyor) read(ctx context.Context, repository string) error {
	repo, err := s.images(repository)
	if err != nil {
		return err
	}
	listing, more, err := repo.Tags(ctx, math.MaxInt)
	if err != nil {
		return err
	}
	if more {
		return errors.New("its list of tags does not end")
	}
	// A list of tags may be minutes old, so the tags that records name are asked for in any case.
	tags := slices.DeleteFunc(slices.Concat(listing, s.listed[repository]), registry.IsAttachmentTag)
	slices.Sort(tags)
	tags = slices.Compact(tags)
	count := s.log.Count("reading the tags of "+repository, len(tags))
	sightings, err := parallel.Map(ctx, tags, func(ctx context.Context, tag string) (sighting, error) {
		defer count()
		return s.sight(ctx, repo, record.Name{Repository: repository, Tag: tag})
	})
	for i, seen := range sightings {
		if seen.digest == (v1.Hash{}) {
			continue
		}
		if len(listing) == 0 {
			return fmt.Errorf("it lists no tags, though it has %s", tags[i])
		}
		s.note(record.Name{Repository: repository, Tag: tags[i]}, seen)
	}
	return err
}

func (s surveyor) note(name record.Name, seen sighting) {
	subject := record.Subject{Repository: name.Repository, Digest: seen.digest}
	s.Tags[subject] = append(s.Tags[subject], name.Tag)
	if seen.isPlaceholder {
		s.Placeholders[name] = seen.digest
	}
	for _, digest := range seen.reaches {
		subject.Digest = digest
		s.Reached[subject] = append(s.Reached[subject], name.Tag)
	}
}

func (s surveyor) sight(ctx context.Context, repo registry.Repository, name record.Name) (seen sighting, err error) {
	seen.digest, err = registry.DigestOrZero(ctx, repo, name.Tag)
	if err != nil || seen.digest == (v1.Hash{}) {
		return seen, err
	}
	for todo := []v1.Hash{seen.digest}; len(todo) > 0; todo = todo[1:] {
		if s.recorded[record.Subject{Repository: name.Repository, Digest: todo[0]}] {
			continue
		}
		m, err := repo.Manifest(ctx, todo[0].String())
		if errors.Is(err, registry.ErrNotFound) {
			continue
		}
		if err != nil {
			return seen, err
		}
		seen.isPlaceholder = m.Digest == seen.digest && m.Annotations[registry.AnnotationPlaceholder] != ""
		for _, digest := range pointedAt(m) {
			if !slices.Contains(seen.reaches, digest) {
				seen.reaches = append(seen.reaches, digest)
				todo = append(todo, digest)
			}
		}
	}
	return seen, nil
}

// pointedAt returns an index's children, and the manifest that an attachment is about.
func pointedAt(m registry.Manifest) (digests []v1.Hash) {
	for _, child := range m.Manifests {
		digests = append(digests, child.Digest)
	}
	if m.Subject != nil {
		digests = append(digests, m.Subject.Digest)
	}
	return digests
}

// Holding returns the tags that lead to a manifest, but for those directly on it that isOwn accepts.
func (s Survey) Holding(subject record.Subject, isOwn func(tag string) bool) (names []record.Name) {
	others := slices.DeleteFunc(slices.Clone(s.Tags[subject]), isOwn)
	for _, tag := range slices.Concat(others, s.Reached[subject]) {
		names = append(names, record.Name{Repository: subject.Repository, Tag: tag})
	}
	return names
}

// Lacks returns an error if the tags of any of a release's repositories are not known.
func (s Survey) Lacks(release Stored) error {
	for _, subject := range release.Manifests() {
		if err := s.Unread[subject.Repository]; err != nil {
			return fmt.Errorf("the tags of %s are not known: %w", subject.Repository, err)
		}
	}
	return nil
}

// Committed is what a release's git repositories say of it.
type Committed struct {
	NamedBy string // a file that names the release, if one does
	Unread  error  // why a repository could not be read
}

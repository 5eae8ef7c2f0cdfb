package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// Report is what "viaduct verify" finds in one reference. Its JSON form is that command's output.
type Report struct {
	Reference   string   `json:"reference"`
	Digest      v1.Hash  `json:"digest,omitzero"`
	Kind        string   `json:"kind,omitempty"` // "chart", "artifact", or empty for an image
	OK          bool     `json:"ok"`
	Problem     string   `json:"problem,omitempty"`     // with the reference as a whole
	Attachments []string `json:"attachments,omitempty"` // artifact types
	Images      []Row    `json:"images"`
}

// Row is one platform of a Report.
type Row struct {
	Platform    string   `json:"platform"`
	Digest      v1.Hash  `json:"digest,omitzero"`
	Entrypoint  string   `json:"entrypoint,omitempty"`
	Attachments []string `json:"attachments,omitempty"`
	Code        string   `json:"code,omitempty"`
	OK          bool     `json:"ok"`
	Problem     string   `json:"problem,omitempty"`
}

// Check checks every image that ref contains, and that ref offers the wanted platforms. Findings go into the reports.
// An error means that a check could not be made.
func (in *Inspector) Check(
	ctx context.Context, client *registry.Client, ref registry.Reference, wanted []platforms.Platform,
) ([]Report, error) {
	repo, err := client.Open(ref)
	if err != nil {
		return nil, err
	}
	report, err := in.reference(ctx, registry.AskOnce(repo), ref.Identifier(), wanted)
	if err != nil {
		return nil, err
	}
	report.Reference = ref.String()
	reports := []Report{report}
	if !report.OK {
		return reports, nil
	}
	payload, err := in.Payload(ctx, repo, report.Digest.String())
	if err != nil || payload == nil {
		return reports, err
	}
	for _, c := range payload.Components { // a payload passes only if every image that it lists passes
		inner := registry.Reference{Repository: c.Repository, Layout: ref.Layout, Digest: c.Digest.String()}
		repo, err := client.Open(inner)
		if err != nil {
			return reports, err
		}
		report, err := in.reference(ctx, registry.AskOnce(repo), inner.Digest, wanted)
		if err != nil {
			return reports, err
		}
		report.Reference = c.Pinned()
		reports = append(reports, report)
	}
	return reports, nil
}

func (in *Inspector) reference(
	ctx context.Context, repo registry.Repository, ref string, wanted []platforms.Platform,
) (Report, error) {
	report := Report{Images: []Row{}}
	top, err := repo.Manifest(ctx, ref)
	if errors.Is(err, registry.ErrNotFound) {
		report.Problem = "there is no such image"
		return report, nil
	} else if err != nil {
		return report, err
	}
	report.Digest = top.Digest
	if isArtifact(top) && len(wanted) == 0 {
		err := in.artifact(ctx, repo, top, &report)
		return report, err
	}
	offers, err := Offers(ctx, repo, top)
	switch {
	case IsMismatch(err):
		report.Problem = err.Error()
	case err != nil:
		return report, err
	case len(offers) == 0:
		report.Problem = "it holds no image"
	}

	report.Images = make([]Row, len(offers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, offer := range offers {
		group.Go(func() (err error) {
			report.Images[i], err = in.Offer(ctx, repo, offer)
			if err != nil {
				return err
			}
			report.Images[i].Attachments, err = attachments(ctx, repo, offer.Digest)
			return err
		})
	}
	group.Go(func() (err error) {
		if top.MediaType.IsIndex() {
			report.Attachments, err = attachments(ctx, repo, top.Digest)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return report, err
	}
	for _, p := range wanted {
		if _, ok := Best(offers, p); !ok {
			report.Images = append(report.Images, Row{Platform: p.String(), Problem: "there is no image for it"})
		}
	}
	report.OK = report.Problem == "" && !slices.ContainsFunc(report.Images, func(r Row) bool { return !r.OK })
	return report, nil
}

func attachments(ctx context.Context, repo registry.Repository, subject v1.Hash) (kinds []string, err error) {
	referrers, err := repo.Referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	for _, r := range referrers {
		kind := r.ArtifactType
		// cosign leaves the type out of the fallback tag, and a plain artifact has it only on its layer.
		isPlain := kind == string(registry.PlainConfig().MediaType)
		if kind == "" || kind == string(registry.EmptyJSON.MediaType) || isPlain {
			m, err := repo.Manifest(ctx, r.Digest.String())
			if err != nil && !errors.Is(err, registry.ErrNotFound) {
				return nil, err
			}
			if isPlain && len(m.Layers) > 0 {
				kind = string(m.Layers[0].MediaType)
			}
			kind = cmp.Or(m.ArtifactType, kind)
		}
		kinds = append(kinds, kind)
	}
	if _, err := repo.Digest(ctx, registry.SignatureTag(subject)); err == nil {
		kinds = append(kinds, "application/vnd.dev.cosign.simplesigning.v1+json")
	} else if !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	slices.Sort(kinds)
	return kinds, nil
}

// Offer checks one image. A mismatch goes into the row, and an error means that the check could not be made.
func (in *Inspector) Offer(ctx context.Context, repo registry.Repository, offer Offer) (Row, error) {
	row := Row{Platform: offer.Platform.String(), Digest: offer.Digest}
	img, err := Whole(ctx, repo, offer)
	if err == nil {
		err = in.Image(ctx, img, offer.Platform, &row)
	}
	if err == nil {
		err = in.checkOverBase(ctx, img, offer.Platform)
	}
	if err == nil {
		err = in.CheckUser(ctx, img)
	}
	row.OK = err == nil
	if IsMismatch(err) {
		row.Problem = err.Error()
		return row, nil
	}
	return row, err
}

// Image checks an image's machine code against p, and records the entrypoint in row.
func (in *Inspector) Image(ctx context.Context, img v1.Image, p platforms.Platform, row *Row) error {
	config, err := img.ConfigFile()
	if err != nil {
		return err
	}
	inside, err := in.Look(ctx, img)
	if err != nil {
		return err
	}
	row.Entrypoint = Entrypoint(config.Config)
	code, err := inside.CheckEntrypoint(config.Config, p)
	if code != nil {
		row.Code = code.String()
	}
	if err != nil {
		return err
	}
	if err := inside.CheckMachine(p); err != nil {
		return err
	}
	return in.checkLaunched(ctx, img, inside, config.Config, p)
}

// Whole opens an image as Open does, and also checks that the registry has all the image's blobs. The config's blob is
// checked too, since Open may have read the config from the cache.
func Whole(ctx context.Context, repo registry.Repository, offer Offer) (v1.Image, error) {
	img, err := Open(ctx, repo, offer)
	if err != nil {
		return nil, err
	}
	m, err := registry.ManifestOf(img)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, blob := range m.Blobs() {
		group.Go(func() error {
			present, err := repo.HasBlob(ctx, blob.Digest)
			if err == nil && !present {
				return absent("blob", blob.Digest)
			}
			return err
		})
	}
	return img, group.Wait()
}

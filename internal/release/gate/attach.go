package gate

import (
	"context"
	"fmt"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// attest adds the documents that the spec asks for, and returns those that are attachments.
func (p *Passed) attest(ctx context.Context, c Candidate, host Host, earlier earlierRun) ([]attest.Document, error) {
	earlier = earlier.from(p.Source())
	var sboms []attest.Document
	for _, format := range c.Spec.Attest.Formats() {
		docs, err := p.addSBOMs(ctx, format, c.BuildInfo, earlier)
		if err != nil {
			return nil, err
		}
		sboms = append(sboms, docs...)
	}
	if !c.Spec.Attest.Provenance {
		return sboms, nil
	}
	statements, err := p.addProvenance(ctx, c.Spec, host, earlier)
	return append(sboms, statements...), err
}

// addSBOMs attaches one to each image, and stages one beside each file that holds programs.
func (p *Passed) addSBOMs(
	ctx context.Context, format record.SBOMFormat, buildInfo map[string]string, earlier earlierRun,
) ([]attest.Document, error) {
	type member struct {
		record.Image
		of record.Component
	}
	var images []member
	for _, c := range p.release.Components {
		for _, img := range c.Images {
			images = append(images, member{Image: img, of: c})
		}
	}
	docs, err := parallel.Map(ctx, images, func(ctx context.Context, img member) (attest.Document, error) {
		return p.attachSBOM(ctx, format, img.of, img.Image, buildInfo)
	})
	if err != nil {
		return nil, err
	}

	// A bundle in an older shard does not say what it holds.
	isUnknown := func(f record.File) bool { return f.Program == nil && f.Contents == nil }
	described := slices.DeleteFunc(slices.Clone(p.release.Files), isUnknown)
	files, err := parallel.Map(ctx, described, func(ctx context.Context, f record.File) (storedFile, error) {
		return earlier.keepOr(ctx, f.SBOM(format), func() ([]byte, error) {
			sbom, err := attest.FileSBOM(p.Source(), f, buildInfo)
			if err != nil {
				return nil, err
			}
			return sbom.Encode(format, attest.Signer{})
		})
	})
	p.addFiles(files...)
	return docs, err
}

func (p *Passed) attachSBOM(
	ctx context.Context, format record.SBOMFormat, c record.Component, img record.Image, buildInfo map[string]string,
) (attest.Document, error) {
	sbom, err := attest.ImageSBOM(p.release, c.Name, img, buildInfo)
	if err != nil {
		return attest.Document{}, err
	}
	doc := attest.SBOMDocument(format)
	doc.Name = c.SBOMName(img, format)
	doc.Content, err = sbom.Encode(format, attest.Signer{})
	if err != nil {
		return doc, err
	}
	subject := v1.Descriptor{MediaType: types.OCIManifestSchema1, Digest: img.Digest, Size: img.Size}
	return attach(ctx, p.at, subject, doc, append(img.OtherRepositories(c), c.Repository)...)
}

// attach attaches a document to a subject. It returns the document that is attached afterwards, which may be an earlier
// run's. A layout gets no attachments.
func attach(
	ctx context.Context, at staging.Site, subject v1.Descriptor, doc attest.Document, repositories ...string,
) (attest.Document, error) {
	if !at.Pushed {
		return doc, nil
	}
	for _, repository := range repositories {
		repo, err := at.Images(repository)
		if err != nil {
			return doc, err
		}
		doc.Content, err = attest.Attach(ctx, repo, subject, doc)
		if err != nil {
			return doc, fmt.Errorf("attaching %s: %w", doc.Name, err)
		}
	}
	return doc, nil
}

// keepCopies writes the documents to dist/. If they are also attached in a registry, a failure here is only a warning.
func (p *Passed) keepCopies(ctx context.Context, docs []attest.Document, out *store.Folder, log *progress.Log) error {
	for _, doc := range docs {
		key := path.Join(owned.DocumentsDir, doc.Name)
		switch err := out.Put(ctx, key, store.Document(doc.MediaType, doc.Content)); {
		case err == nil:
			p.documents = append(p.documents, key)
		case p.at.Pushed:
			log.Warn("%s gets no copy of the attestations: %v", out, err)
			return nil
		default:
			return err
		}
	}
	return nil
}

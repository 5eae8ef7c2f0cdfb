package gate

import (
	"cmp"
	"context"
	"slices"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/artifact/chart"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// addProvenance attaches a statement to each index, and stages one beside the files.
func (p *Passed) addProvenance(
	ctx context.Context, spec record.Spec, host Host, earlier earlierRun,
) ([]attest.Document, error) {
	if err := p.addFilesProvenance(ctx, spec, host, earlier); err != nil {
		return nil, err
	}
	attach := func(ctx context.Context, c record.Component) (attest.Document, error) {
		return p.attachProvenance(ctx, c, host)
	}
	return parallel.Map(ctx, p.release.Signed(), attach)
}

func (p *Passed) addFilesProvenance(ctx context.Context, spec record.Spec, host Host, earlier earlierRun) error {
	if !slices.ContainsFunc(p.release.Files, record.File.IsListed) {
		return nil
	}
	create := func() ([]byte, error) { return p.filesProvenance(spec, host).JSON(), nil }
	statement, err := earlier.keepOr(ctx, record.NamedFile(record.ProvenanceName, record.KindProvenance), create)
	if err == nil {
		p.addFiles(statement)
	}
	return err
}

func (p *Passed) filesProvenance(spec record.Spec, host Host) attest.Statement {
	run := attest.Run{CI: host.CIRun}
	for _, c := range spec.Components {
		run.SourceURL = cmp.Or(run.SourceURL, c.Annotations[specs.AnnotationSource])
	}
	return attest.FilesProvenance(p.release, run)
}

func (p *Passed) indexProvenance(c record.Component, host Host) (attest.Statement, error) {
	index, err := p.Manifest(c.Digest)
	if err != nil {
		return attest.Statement{}, err
	}
	run := attest.Run{CI: host.CIRun}
	if index.Config.MediaType != chart.ConfigType { // a chart's sources may name another project
		run.SourceURL = index.Annotations[specs.AnnotationSource]
	}
	return attest.Provenance(p.release, c, run), nil
}

func (p *Passed) attachProvenance(ctx context.Context, c record.Component, host Host) (attest.Document, error) {
	index, err := p.Manifest(c.Digest)
	if err != nil {
		return attest.Document{}, err
	}
	statement, err := p.indexProvenance(c, host)
	if err != nil {
		return attest.Document{}, err
	}
	doc := attest.Document{
		Name:      c.ProvenanceName(),
		MediaType: attest.ProvenanceType,
		Kind:      attest.KindProvenance,
		Content:   statement.JSON(),
	}
	if p.release.IsPreview() {
		doc.Kind = attest.KindPreviewProvenance
	}
	return attach(ctx, p.at, index.Descriptor(), doc, c.Repository)
}

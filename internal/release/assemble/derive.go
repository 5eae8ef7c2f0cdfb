package assemble

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// made is a file whose content is in memory.
type made struct {
	record.File
	content  []byte
	open     staging.Opener
	metadata []byte // of a chart
}

func newFile(planned record.File, content []byte) made {
	f, open := staging.WithContent(planned, content)
	return made{File: f, content: content, open: open}
}

// templates holds a release's charts, artifacts and rendered assets, with the content of their sources.
type templates struct {
	record.Templates
	committed []record.GitFile
	sources   map[string]record.Tree // by hash
}

func readTemplates(
	ctx context.Context, from staging.Files, wanted record.Templates, committed []record.GitFile,
) (templates, error) {
	var hashes []string
	for _, f := range committed {
		hashes = append(hashes, f.Source)
	}
	for _, c := range wanted.Charts {
		hashes = append(hashes, c.Source)
	}
	for _, a := range wanted.Artifacts {
		hashes = append(hashes, a.Source)
	}
	for _, a := range wanted.Assets {
		hashes = append(hashes, a.Source)
	}
	r := templates{Templates: wanted, committed: committed, sources: map[string]record.Tree{}}
	for _, hash := range hashes {
		source, err := from.Tree(ctx, hash)
		if err != nil {
			return templates{}, err
		}
		r.sources[hash] = source
	}
	return r, nil
}

// rendered renders each asset, and each file for a git repository. The release must already list its charts' files,
// since a template may refer to them.
func (r templates) rendered(release *record.Release, charts []made) (files []made, err error) {
	metadata := map[string][]byte{}
	for _, c := range charts {
		metadata[c.Name] = c.metadata
	}
	values := render.Lasting(release).WithMetadata(metadata)
	for _, a := range r.Assets {
		content, err := values.Tree(r.sources[a.Source])
		if err != nil {
			return nil, fmt.Errorf("the asset %s: %w", a.Name, err)
		}
		files = append(files, newFile(a.File(), content))
	}
	for _, f := range r.committed {
		content, err := values.Tree(r.sources[f.Source])
		if err != nil {
			return nil, about(f.Path, err)
		}
		files = append(files, newFile(f.File(), content))
	}
	return files, nil
}

// finishFiles returns a release's files with its charts, its rendered assets and all checksums, and stages those.
func (r templates) finishFiles(
	ctx context.Context, to staging.Files, release *record.Release, charts []made, style checksumStyle,
) ([]record.File, error) {
	with := *release
	with.Files = slices.Concat(release.Files, filesOf(charts))
	assets, err := r.rendered(&with, charts)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(with.Files, filesOf(assets))
	sums := checksums(all, style, release.Downloads.Page)
	all = append(all, filesOf(sums)...)
	slices.SortFunc(all, record.CompareFiles)
	stage := func(ctx context.Context, f made) error { return to.Stage(ctx, f.File, f.open) }
	return all, parallel.Each(ctx, slices.Concat(charts, assets, sums), stage)
}

// warnOfOldURLs warns if a promoted asset holds the URL of a chart. A promotion packages the chart again, but does not
// change URLs. So the URL leads to the original release's chart, which does not match the promoted chart's hash.
func (r templates) warnOfOldURLs(moved *record.Release, log *progress.Log) {
	assets, _ := r.rendered(moved, nil) // they have just been rendered
	for _, c := range r.Charts {
		address := moved.Downloads.Of(c.File())
		for _, a := range assets {
			if moved.Downloads.URL != "" && bytes.Contains(a.content, []byte(address)) {
				log.Warn("%s names %s, which is the original's chart, with another hash", a.Name, address)
			}
		}
	}
}

func filesOf(list []made) (files []record.File) {
	for _, f := range list {
		files = append(files, f.File)
	}
	return files
}

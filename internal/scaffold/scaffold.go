// Package scaffold drafts a first build.yaml from a project's main packages, Dockerfiles and charts, and adds a CI
// workflow to a draft. The subpackages ko and goreleaser convert those tools' configs.
package scaffold

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
)

// FromSource drafts a build.yaml for the Dockerfiles, main packages and charts below the absolute path root.
func FromSource(ctx context.Context, root string) (*draft.Draft, error) {
	const heading = `"viaduct build" builds here, and "viaduct build --push --registry ghcr.io/acme" publishes.`
	d := draft.New(ctx, root, heading)
	programs, err := d.FindPrograms()
	if err != nil {
		return nil, err
	}
	d.Platforms = []string{"linux/amd64", "linux/arm64"}
	d.Tags = draft.UsualTags()
	inImages, usesGo := addDockerfiles(d, programs)
	isShipped := draft.Shipped(programs, func(draft.Program) bool { return false })
	for _, p := range draft.ShippedFirst(programs, isShipped) {
		switch {
		case inImages[p.Folder()]:
		case p.Cgo:
			d.DropCgo(p)
		default:
			c := d.AddProgram(&draft.Component{Keys: draft.Keys{Go: p.UsualSettings()}}, p, p.Name())
			if !isShipped(p) {
				d.SetAside(c, p, draft.NotShipped)
			} else if usesGo {
				d.SetAside(c, p, "no image of its own is made, since a Dockerfile builds Go here")
			}
		}
	}
	d.AddCharts()
	return d.Finish()
}

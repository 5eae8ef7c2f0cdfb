// Package scaffold drafts a first build.yaml from a project's main packages, Dockerfiles and charts, and adds a CI
// workflow to a draft. The subpackages ko and goreleaser convert those tools' configs.
package scaffold

import (
	"context"
)

// FromSource drafts a build.yaml for the Dockerfiles, main packages and charts below the absolute path root.
func FromSource(ctx context.Context, root string) (*Draft, error) {
	const heading = `"viaduct build" builds here, and "viaduct build --push --registry ghcr.io/acme" publishes.`
	d := newDraft(ctx, root, heading)
	programs, err := d.findPrograms()
	if err != nil {
		return nil, err
	}
	d.Platforms = []string{"linux/amd64", "linux/arm64"}
	d.Tags = usualTags()
	inImages, usesGo := d.addDockerfiles(programs)
	isShipped := shipped(programs, func(program) bool { return false })
	for _, p := range shippedFirst(programs, isShipped) {
		switch {
		case inImages[p.folder()]:
		case p.cgo:
			d.dropCgo(p)
		default:
			c := d.addProgram(&component{Keys: keys{Go: p.usualSettings()}}, p, p.name())
			if !isShipped(p) {
				d.setAside(c, p, notShipped)
			} else if usesGo {
				d.setAside(c, p, "no image of its own is made, since a Dockerfile builds Go here")
			}
		}
	}
	d.addCharts()
	return d.finish()
}

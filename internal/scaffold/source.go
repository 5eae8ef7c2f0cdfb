package scaffold

import (
	"path"
)

// FromSource drafts a build.yaml for the main packages below the absolute path root.
func FromSource(root string) (*Draft, error) {
	d := &Draft{}
	programs, err := d.findPrograms(root)
	if err != nil {
		return nil, err
	}
	d.text.WriteString(`# "viaduct build" writes dist/; "viaduct build --push" publishes.
# registry: ghcr.io/acme            # images go to <registry>/<name>
platforms: [linux/amd64, linux/arm64]
tags: ["{{.Version}}", latest]      # the version comes from git's tags
defaults:
  go:
    ldflags: [-s, -w]
components:
`)
	for _, p := range programs {
		if p.cgo {
			d.dropCgo(p)
			continue
		}
		fields := p.goFields(d.component(p.name(), path.Base(path.Dir(p.importPath))))
		if p.hasVersion {
			fields = append(fields, "ldflags", quoteList([]string{"-s", "-w", "-X main.version={{.Version}}"}))
		}
		d.section(2, "go", append(fields, "env", quoteMap(p.env))...)
	}
	return d.finish()
}

package config

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/platforms"
)

func (s scope) toolchain(g goSettings) *Source {
	if name, ok := s.expand(g.Builder.Image); !ok || name == "" {
		return nil
	}
	source := s.source(g.Builder.Image)
	if source.BuiltIn() || source.Ref.Layout != "" {
		s.problem(source.At, "a worker pulls the toolchain's image, so it must be in a registry")
	}
	return &source
}

// OnWorker reports whether any of the target is built by BuildKit.
func (t Target) OnWorker() bool { return t.Dockerfile != nil || t.Toolchain != nil }

// workers returns the BuildKit daemons. It reads their settings only if a target needs a daemon, so that a plain Go
// build never depends on them.
func (p *Project) workers(targets []Target) (workers []worker.Daemon) {
	if !slices.ContainsFunc(targets, Target.OnWorker) {
		return nil
	}
	listed := p.settings.Buildkit.Workers
	if host := p.env["BUILDKIT_HOST"]; len(listed) == 0 && host != "" {
		listed = []workerSettings{{Address: text{Value: host}}}
	}
	for _, keys := range listed {
		address, ok := p.top().expand(keys.Address)
		if !ok || address == "" && keys.Address.set() {
			continue
		}
		u, err := url.Parse(address)
		if err != nil || u.User != nil || !slices.Contains(worker.Schemes, u.Scheme) {
			at := keys.Address.or("", keys.At).At
			schemes := strings.Join(worker.Schemes, "://, ")
			p.problems.Add(at, "a worker's address starts with one of %s://, and holds no credentials", schemes)
			continue
		}
		patterns := p.patterns(keys.Platforms)
		serves := func(platform platforms.Platform) bool {
			return keys.Platforms == nil || matchesAny(patterns, platform)
		}
		workers = append(workers, worker.Daemon{Address: address, TLS: p.workerTLS(keys.TLS, u), Serves: serves})
	}
	return workers
}

func (p *Project) workerTLS(keys tlsSettings, address *url.URL) *worker.TLS {
	if keys.At.Line == 0 {
		return nil
	}
	if keys.Cert.set() != keys.Key.set() {
		p.problems.Add(keys.At, `"cert" and "key" go together`)
	}
	file := func(t text) string {
		if !t.set() {
			return ""
		}
		name := p.path(p.Dir, p.top().text(t))
		if _, err := os.Stat(name); err != nil {
			p.problems.Add(t.At, "there is no file %s", name)
		}
		return name
	}
	return &worker.TLS{
		CA:         file(keys.CA),
		Cert:       file(keys.Cert),
		Key:        file(keys.Key),
		ServerName: cmp.Or(p.top().text(keys.ServerName), address.Hostname()),
	}
}

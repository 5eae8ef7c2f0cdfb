package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// Read is an image that a worker pulls, and the platform that it must offer, if that is known.
type Read struct {
	Source
	Platform platforms.Platform
}

func (settings PerPlatform) hasDockerfile() bool { return settings.Dockerfile.At.Line > 0 }

func (s scope) dockerfile(settings PerPlatform) (*worker.Dockerfile, []Read) {
	keys := settings.Dockerfile
	if base := settings.Image.Base; base.set() {
		s.problem(base.At, "%s has a Dockerfile, whose FROM line is its base", s.name)
	}
	d, reads := s.dockerfileReads(settings)
	if i := slices.IndexFunc(reads, func(r Read) bool { return r.Name == worker.BinariesContext }); i >= 0 {
		s.problem(reads[i].At, `there are no binaries, because %s has no "go" key; "go: {}" builds ./cmd/%[1]s`, s.name)
	}
	d.ShipIgnored = s.project.shipOrRefuse(keys.Ignored, "list them in .dockerignore") == shipping.Ship
	d.Secrets = map[string][]byte{}
	for _, item := range keys.Secrets {
		s.secret(&d, item)
	}
	for _, t := range keys.CacheFrom {
		if ref := s.cacheRef(t); ref != "" {
			d.CacheFrom = append(d.CacheFrom, ref)
		}
	}
	d.CacheTo = s.cacheRef(keys.CacheTo)
	if d.CacheTo != "" {
		d.CacheFrom = append(d.CacheFrom, d.CacheTo)
	}
	return &d, reads
}

// dockerfileReads returns the images that a Dockerfile pulls. It expands only the keys that affect which images those
// are.
func (s scope) dockerfileReads(settings PerPlatform) (d worker.Dockerfile, reads []Read) {
	keys := settings.Dockerfile
	context := s.text(keys.Context)
	d = worker.Dockerfile{
		Context: s.project.path(s.project.Dir, context),
		Target:  s.text(keys.Target),
		Args:    s.environment(keys.Args),
	}
	d.File = filepath.Join(d.Context, "Dockerfile")
	if keys.File.set() {
		d.File = s.project.path(s.project.Dir, s.text(keys.File))
	}
	if !isDir(d.Context) {
		hint := siblingHint(d.Context, context)
		s.project.fileProblem(keys.Context.At, "%s: there is no folder %s%s", s.name, context, hint)
		return d, nil
	}
	shown := s.project.show(d.File)
	found, err := s.project.options.DockerfileReads(d, s.platform)
	if mistake := new(worker.DockerfileError); errors.As(err, &mistake) {
		s.project.fileProblem(Position{Line: mistake.Line, Column: 1, File: shown}, "%s: %v", s.name, mistake)
	} else if err != nil {
		hint := siblingHint(d.File, shown)
		s.project.fileProblem(keys.File.or("", keys.At).At, "%s: there is no file %s%s", s.name, shown, hint)
	}
	for _, read := range found {
		source := Source{Name: read.Name, At: Position{Line: read.Line, Column: 1, File: shown}}
		if read.Name == worker.BinariesContext && settings.Go.At.Line > 0 {
			continue
		}
		source.Ref, err = registry.ParseReference(read.Name, "")
		if err != nil {
			s.problem(source.At, "%v", err)
		}
		reads = append(reads, Read{source, read.Platform})
	}
	return d, reads
}

func (s scope) secret(d *worker.Dockerfile, item secret) {
	id := s.text(item.ID)
	if id == "" || item.Env.set() == item.Src.set() {
		s.problem(item.At, `a secret needs an id, and either "env" or "src"`)
		return
	}
	if item.Env.set() {
		// The value is neither expanded nor quoted in a message: a user may have put the secret itself here.
		value, ok := s.project.env[item.Env.Value]
		d.Secrets[id] = []byte(value)
		if !ok {
			s.problem(item.Env.At, `the secret %s: the variable that "env" names is not set`, id)
		}
		return
	}
	file := s.project.path(s.project.Dir, s.text(item.Src))
	value, err := os.ReadFile(file)
	d.Secrets[id] = value
	if err != nil {
		s.project.fileProblem(item.Src.At, "the secret %s: %v", id, err)
	}
}

// cacheRef returns a cache's reference with the platform added to its tag, so that platforms do not overwrite each
// other's cache.
func (s scope) cacheRef(t text) string {
	name, ok := s.expand(t)
	if !ok || name == "" {
		return ""
	}
	ref, err := registry.ParseReference(name, "")
	if err != nil || ref.Repository == "" || ref.Digest != "" {
		s.problem(t.At, "a cache is a repository and a tag, such as example.com/app:buildcache")
	}
	return ref.Repository + ":" + cmp.Or(ref.Tag, "buildcache") + "-" + s.platform.Slug()
}

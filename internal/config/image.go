package config

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/config/gopackage"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// The built-in bases.
const (
	Static  = "static"
	Scratch = "scratch"
	// FromDockerfile is the name of the base of a component that has a Dockerfile.
	FromDockerfile = "Dockerfile"
)

// Image describes a target's image, apart from its programs.
type Image struct {
	Base      Source
	Trust     bool
	Files     []manifest.File
	Borrowed  []Borrowed
	Downloads []Download
	Users     []User
	Config    manifest.Config
}

// HasFiles reports whether anything but programs is laid over the base.
func (img Image) HasFiles() bool {
	return len(img.Files)+len(img.Borrowed)+len(img.Downloads)+len(img.Users) > 0
}

// Source is an image that a build reads.
type Source struct {
	Name string // as written
	Ref  registry.Reference
	At   Position
}

// BuiltIn reports whether s is static or scratch.
func (s Source) BuiltIn() bool { return s.Name == Static || s.Name == Scratch }

// Key returns the image's name in build.lock and in records. All spellings of one reference have the same key.
func (s Source) Key() string {
	if s.Ref.Layout != "" {
		return s.Name
	}
	return s.Ref.Canonical()
}

func (s scope) image(settings PerPlatform, at Position, programs []Program, source record.Source) Image {
	c := settings.Image
	img := Image{Base: Source{Name: FromDockerfile}, Trust: c.TrustBase.On}
	if !settings.hasDockerfile() {
		img.Base = s.base(c.Base, at)
	}
	img.Config = manifest.Config{
		Entrypoint: s.list(c.Entrypoint), Cmd: s.list(c.Cmd),
		User: s.text(c.User), WorkingDir: s.text(c.Workdir), StopSignal: s.text(c.StopSignal),
		Env: s.environment(c.Env), Volumes: s.list(c.Volumes), Labels: s.mapping(c.Labels),
		Annotations: s.annotations(settings, source),
	}
	for _, label := range s.project.options.Labels {
		name, value, ok := strings.Cut(label, "=")
		img.Config.Labels[name] = value
		if !ok || name == "" {
			s.problem(Position{}, "--label takes NAME=value, not %q", label)
		}
	}
	img.Config.Created, _ = s.project.date() // annotations reports its error
	if len(programs) > 0 {
		program := []string{programs[0].Path}
		if s.platform.OS == "windows" {
			program[0] = "C:" + strings.ReplaceAll(program[0], "/", `\`)
		}
		if c.Entrypoint == nil {
			img.Config.Entrypoint = program
		} else if len(c.Entrypoint) == 0 && c.Cmd == nil {
			img.Config.Cmd = program
		}
	}
	if dir := img.Config.WorkingDir; dir != "" && s.platform.OS != "windows" {
		s.imagePath(c.Workdir)
	}
	for _, port := range s.words(c.Ports) {
		img.Config.Ports = append(img.Config.Ports, s.port(port))
	}
	img.Files, img.Borrowed = s.files(c.Files, programs, img.Config.Labels)
	img.Downloads = s.downloads(c.Files)
	img.Users = s.users(settings)
	return img
}

func (s scope) base(t text, at Position) Source {
	base := s.source(t.or(Static, at))
	wrongStatic := base.Name == Static && s.platform.OS != "linux" && hasImages(s.platform)
	wrongScratch := base.Name == Scratch && s.platform.OS == "windows"
	if wrongStatic || wrongScratch {
		s.problem(base.At, `%s: the base %q is not for %s; give this platform its own base under "overrides"`,
			s.name, base.Name, s.platform)
	}
	return base
}

func (s scope) source(t text) Source {
	name, ok := s.expand(t)
	source := Source{Name: strings.TrimSpace(name), At: t.At}
	if ok && !source.BuiltIn() {
		var err error
		source.Ref, err = registry.ParseReference(source.Name, s.project.Dir)
		if err != nil {
			s.problem(t.At, "%v", err)
		}
	}
	return source
}

func (s scope) port(t text) string {
	number, protocol, found := strings.Cut(strings.ToLower(t.Value), "/")
	if !found {
		protocol = "tcp"
	}
	n, err := strconv.ParseUint(number, 10, 16)
	if err != nil || n == 0 || !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
		s.problem(t.At, "%q is not a port, such as 8080 or 53/udp", t.Value)
	}
	return number + "/" + protocol
}

// annotations returns an image's annotations. In a scope without a platform, it returns the index's annotations.
func (s scope) annotations(settings PerPlatform, source record.Source) map[string]string {
	date, err := s.project.date()
	if err != nil {
		s.problem(Position{}, "%v", err)
	}
	dir, _ := s.try(settings.Go.Dir.Value)
	module := s.project.path(s.project.Dir, dir)
	annotations := map[string]string{
		specs.AnnotationTitle:    s.name,
		specs.AnnotationCreated:  date.Format(time.RFC3339),
		specs.AnnotationRevision: source.Commit,
		specs.AnnotationSource:   gopackage.SourceURL(checkoutRoot(module), module),
	}
	for key, t := range settings.Image.Annotations {
		if key == specs.AnnotationVersion || key == record.AnnotationCommitTime {
			s.problem(t.At, "Viaduct orders releases by %s, and sets it itself", key)
		}
		if _, err := s.try(t.Value); !errors.Is(err, errNoPlatform) { // an index skips per-platform values
			annotations[key] = s.text(t)
		}
	}
	annotations[specs.AnnotationVersion] = source.Version
	annotations[record.AnnotationCommitTime] = source.CommitTime.Format(time.RFC3339)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations
}

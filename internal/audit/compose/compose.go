// Package compose reads the services of a Compose file into an inventory, with the file's override and variables
// applied.
package compose

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/infer"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// Reader adds the services of Compose files to an inventory.
type Reader struct {
	*inventory.Collector
	Environ []string // for the variables in a file
	Args    []string // the arguments of the audit
	// Excludes reports whether --exclude matches a file below the folder top.
	Excludes func(top, file string) bool
}

// FileName matches the usual names of a Compose file and of its override.
var FileName = regexp.MustCompile(`^((?:docker-)?compose)(\.override)?\.ya?ml$`)

// pairedFile returns the override of a Compose file, or the base file of an override. It returns "" unless the other
// file is audited too.
func (r Reader) pairedFile(file string) (other string, isOverride bool) {
	m := FileName.FindStringSubmatch(filepath.Base(file))
	if m == nil {
		return "", false
	}
	isOverride = m[2] != ""
	stem := filepath.Join(filepath.Dir(file), m[1])
	if !isOverride {
		stem += ".override"
	}
	for _, other := range []string{stem + ".yaml", stem + ".yml"} {
		isNamed := slices.ContainsFunc(r.Args, func(arg string) bool { return filepath.Clean(arg) == other })
		if source.Exists(other) && (isNamed || r.InFolder && !r.Excludes(filepath.Dir(file), other)) {
			return other, isOverride
		}
		if source.Exists(other) && !isOverride && !r.InFolder {
			r.Omit(source.Place{File: other}, "Compose merges this file into %s; name both files, or their folder",
				file)
		}
	}
	return "", false
}

// service is a service's keys, from a file and its override.
type service struct {
	name   string
	at     source.Place
	values map[string]*yaml.Node
	files  map[string]string // by key
}

func (s service) text(key string) string { return yamlfile.Text(s.values[key]) }

func addServices(services []service, file string, doc *yaml.Node) []service {
	for name, keys := range yamlfile.Pairs(yamlfile.Get(doc, "services")) {
		i := slices.IndexFunc(services, func(s service) bool { return s.name == name.Value })
		if i < 0 {
			i = len(services)
			s := service{name: name.Value, at: source.Place{File: file, Line: name.Line}}
			s.values, s.files = map[string]*yaml.Node{}, map[string]string{}
			services = append(services, s)
		}
		for key, value := range yamlfile.Pairs(keys) {
			services[i].values[key.Value] = value
			services[i].files[key.Value] = file
			if value.Tag == "!reset" {
				delete(services[i].values, key.Value)
			}
		}
	}
	return services
}

// Read adds a workload for each service of a Compose file, after applying the file's override.
func (r Reader) Read(file string, doc *yaml.Node) {
	other, isOverride := r.pairedFile(file)
	if isOverride {
		return
	}
	services := addServices(nil, file, doc)
	if other != "" {
		override := source.ReadYAML(other)
		services = addServices(services, other, override)
		r.refuseInclude(other, override)
	}
	env := r.variables(file)
	folder, _ := filepath.Abs(filepath.Dir(file))
	project := cmp.Or(yamlfile.Text(doc, "name"), filepath.Base(folder))
	for _, s := range services {
		r.addService(project, s, env)
	}
	r.refuseInclude(file, doc)
}

func (r Reader) refuseInclude(file string, doc *yaml.Node) {
	if include := yamlfile.Get(doc, "include"); include != nil {
		r.Fail(file, include.Line, "this file includes others; pipe in \"docker compose config\"")
	}
}

func (r Reader) addService(project string, s service, env map[string]string) {
	image, unset := interpolate(s.text("image"), env)
	switch {
	case s.values["build"] != nil && (image == "" || s.text("pull_policy") != "always"):
		r.Omit(s.at, "%s is built from source; audit its Dockerfile", s.name)
	case unset != "":
		r.Fail(s.files["image"], s.values["image"].Line, "the image of %s needs the variable %s", s.name, unset)
	case image == "" && s.values["extends"] != nil:
		r.Fail(s.at.File, s.at.Line, "%s extends another service; pipe in \"docker compose config\"", s.name)
	case image != "":
		w := &inventory.Workload{Service: project, Name: s.name, At: s.at}
		at := source.Place{File: s.files["image"], Line: s.values["image"].Line}
		u := w.AddImage(inventory.ImageUse{Image: image, At: at})
		fixed, _ := interpolate(s.text("platform"), env)
		u.ForcedPlatform, _ = platforms.Parse(fixed) // an OS without an architecture forces no platform
		infer.Finder{Collector: r.Collector, File: s.files["environment"]}.FromSettings(w, s.environment(env))
		r.Inventory.Add(w)
		if s.values["extends"] != nil && s.values["platform"] == nil {
			r.Omit(s.at, "%s extends a service that may set its platform; pipe in \"docker compose config\"", s.name)
		}
	case s.values["platform"] != nil:
		r.Omit(s.at, "%s has a platform, and its image is in another file; pipe in \"docker compose config\"", s.name)
	}
}

// environment returns the service's variables that mention an image. Compose accepts a mapping, or a list of
// NAME=value.
func (s service) environment(env map[string]string) []infer.Setting {
	settings := infer.ScalarsOf(s.values["environment"], 0)
	for _, item := range yamlfile.Items(s.values["environment"]) {
		name, value, _ := strings.Cut(item.Value, "=")
		settings = append(settings, infer.Setting{Name: name, Value: value, Line: item.Line})
	}
	// Other variables may hold passwords, which no report may show.
	settings = slices.DeleteFunc(settings, func(s infer.Setting) bool { return !infer.MentionsImage(s.Name) })
	for i := range settings {
		settings[i].Value, _ = interpolate(settings[i].Value, env)
	}
	return settings
}

func (r Reader) variables(file string) map[string]string {
	env := map[string]string{}
	if f, err := os.Open(filepath.Join(filepath.Dir(file), ".env")); err == nil {
		defer f.Close()
		data, err := disk.ReadText(f, source.MaxSettings)
		if err == nil {
			env, err = godotenv.UnmarshalBytes(data)
		}
		if err != nil { // not quoted: it may hold passwords
			r.Fail(f.Name(), 0, "it is not a list of NAME=value lines")
			return nil
		}
	}
	for _, setting := range r.Environ {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	return env
}

// An innermost $NAME, ${NAME}, ${NAME:-default}, ${NAME+other} or ${NAME:?error}.
var variable = regexp.MustCompile(`\$(\w+)|\$\{(\w+)(?:(:?)([-+?])([^${}]*))?\}`)

func interpolate(text string, env map[string]string) (result, unset string) {
	for range 4 { // defaults may nest
		text = variable.ReplaceAllStringFunc(text, func(match string) string {
			m := variable.FindStringSubmatch(match)
			name := m[1] + m[2]
			colon, operator, operand := m[3], m[4], m[5]
			value, set := env[name]
			if colon != "" && value == "" {
				set = false
			}
			switch {
			case operator == "+" && set, operator == "-" && !set:
				return operand
			case !set && operator != "+":
				unset = name
			}
			return value
		})
	}
	return text, unset
}

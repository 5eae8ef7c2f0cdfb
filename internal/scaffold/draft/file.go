package draft

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// buildFile is the part of build.yaml that a draft can set, in the order in which it is written.
type buildFile struct {
	Registry        string       `yaml:"registry,omitempty"`
	ExtraRegistries []string     `yaml:"extraRegistries,omitempty,flow"`
	Forge           Forge        `yaml:"forge,omitempty"`
	Dist            string       `yaml:"dist,omitempty"`
	Platforms       []string     `yaml:"platforms,omitempty,flow"`
	Tags            []string     `yaml:"tags,omitempty"`
	Markers         *[]marker    `yaml:"markers,omitempty"` // an empty list is not the default
	Before          []Command    `yaml:"before,omitempty"`
	Components      []*Component `yaml:"components"`
	Charts          []chart      `yaml:"charts,omitempty"`
	Assets          []Asset      `yaml:"assets,omitempty"`
}

// Forge is the "forge" key of build.yaml.
type Forge struct {
	URL   string `yaml:"url"`
	Kind  string `yaml:"kind,omitempty"`
	Draft bool   `yaml:"draft,omitempty"`
}

type marker struct {
	Name   string `yaml:"name"`
	Branch string `yaml:"branch,omitempty"`
}

// Command is an item of "before".
type Command struct {
	Run []string `yaml:"run,flow"`
}

type chart struct {
	Dir    string            `yaml:"dir"`
	Values map[string]string `yaml:"values,omitempty"`
}

// Asset is an item of "assets".
type Asset struct {
	Name   string `yaml:"name,omitempty"`
	Src    string `yaml:"src,omitempty"`
	Render string `yaml:"render,omitempty"`
}

// Component is an item of "components".
type Component struct {
	Name      string     `yaml:"name"`
	Platforms []string   `yaml:"platforms,omitempty,flow"`
	Outputs   []string   `yaml:"outputs,omitempty,flow"`
	Keys      Keys       `yaml:",inline"`
	Overrides []Override `yaml:"overrides,omitempty"`
}

// Override is an item of a component's "overrides".
type Override struct {
	Platforms []string `yaml:"platforms,flow"`
	Keys      Keys     `yaml:",inline"`
}

// Keys holds the keys of a component that can differ between platforms.
type Keys struct {
	Go         GoSettings     `yaml:"go,omitempty"`
	Dockerfile DockerfileKeys `yaml:"dockerfile,omitempty"`
	Image      Image          `yaml:"image,omitempty"`
	Bundle     Bundle         `yaml:"bundle,omitempty"`
}

// GoSettings is the "go" key of a component.
type GoSettings struct {
	Dir      string            `yaml:"dir,omitempty"`
	Main     string            `yaml:"main,omitempty"`
	Path     string            `yaml:"path,omitempty"`
	Binaries []furtherProgram  `yaml:"binaries,omitempty"`
	Ldflags  []string          `yaml:"ldflags,omitempty"`
	Tags     []string          `yaml:"tags,omitempty,flow"`
	Flags    []string          `yaml:"flags,omitempty,flow"`
	Env      map[string]string `yaml:"env,omitempty"`
	Cgo      bool              `yaml:"cgo,omitempty"`
}

type furtherProgram struct {
	Main string `yaml:"main"`
	Path string `yaml:"path"`
}

// DockerfileKeys is the "dockerfile" key of a component.
type DockerfileKeys struct {
	Context string            `yaml:"context,omitempty"`
	File    string            `yaml:"file,omitempty"`
	Target  string            `yaml:"target,omitempty"`
	Args    map[string]string `yaml:"args,omitempty"`
}

// Image is the "image" key of a component.
type Image struct {
	Base         string            `yaml:"base,omitempty"`
	Repository   string            `yaml:"repository,omitempty"`
	Tags         []string          `yaml:"tags,omitempty"`
	ArchTags     []string          `yaml:"archTags,omitempty"`
	Entrypoint   *[]string         `yaml:"entrypoint,omitempty,flow"` // an empty one is not the default
	Cmd          []string          `yaml:"cmd,omitempty,flow"`
	User         string            `yaml:"user,omitempty"`
	Workdir      string            `yaml:"workdir,omitempty"`
	Env          map[string]string `yaml:"env,omitempty"`
	Ports        []string          `yaml:"ports,omitempty,flow"`
	Volumes      []string          `yaml:"volumes,omitempty,flow"`
	StopSignal   string            `yaml:"stopSignal,omitempty"`
	Files        []File            `yaml:"files,omitempty"`
	Labels       map[string]string `yaml:"labels,omitempty"`
	Annotations  map[string]string `yaml:"annotations,omitempty"`
	Capabilities []string          `yaml:"capabilities,omitempty,flow"`
}

// File is an item of "image.files" or "bundle.files".
type File struct {
	From  string `yaml:"from,omitempty"`
	Src   string `yaml:"src,omitempty"`
	Dst   string `yaml:"dst,omitempty"`
	Mode  string `yaml:"mode,omitempty"`
	Owner string `yaml:"owner,omitempty"`
}

// Bundle is the "bundle" key of a component.
type Bundle struct {
	Name   string `yaml:"name,omitempty"`
	Format string `yaml:"format,omitempty"`
	WrapIn string `yaml:"wrapIn,omitempty"`
	Files  []File `yaml:"files,omitempty"`
}

// ByName turns NAME=value settings into a map. The last value for a name wins.
func ByName(settings []string) map[string]string {
	if len(settings) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return values
}

// Marshal returns the keys as YAML, without comments.
func (f buildFile) Marshal() (string, error) {
	text, err := yaml.Dump(f, YAMLStyle()...)
	return string(text), err
}

// YAMLStyle returns the formatting options for the files that init writes.
func YAMLStyle() []yaml.Option {
	return []yaml.Option{yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1)}
}

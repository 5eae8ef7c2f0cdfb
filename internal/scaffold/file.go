package scaffold

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// buildFile is the part of build.yaml that a draft can set, in the order in which it is written.
type buildFile struct {
	Registry        string       `yaml:"registry,omitempty"`
	ExtraRegistries []string     `yaml:"extraRegistries,omitempty,flow"`
	Forge           forge        `yaml:"forge,omitempty"`
	Dist            string       `yaml:"dist,omitempty"`
	Platforms       []string     `yaml:"platforms,omitempty,flow"`
	Tags            []string     `yaml:"tags,omitempty"`
	Markers         *[]marker    `yaml:"markers,omitempty"` // an empty list is not the default
	Before          []command    `yaml:"before,omitempty"`
	Components      []*component `yaml:"components"`
	Charts          []chart      `yaml:"charts,omitempty"`
	Assets          []asset      `yaml:"assets,omitempty"`
}

// forge is the "forge" key of build.yaml.
type forge struct {
	URL   string `yaml:"url"`
	Kind  string `yaml:"kind,omitempty"`
	Draft bool   `yaml:"draft,omitempty"`
}

type marker struct {
	Name   string `yaml:"name"`
	Branch string `yaml:"branch,omitempty"`
}

// command is an item of "before".
type command struct {
	Run []string `yaml:"run,flow"`
}

type chart struct {
	Dir    string            `yaml:"dir"`
	Values map[string]string `yaml:"values,omitempty"`
}

// asset is an item of "assets".
type asset struct {
	Name   string `yaml:"name,omitempty"`
	Src    string `yaml:"src,omitempty"`
	Render string `yaml:"render,omitempty"`
}

// component is an item of "components".
type component struct {
	Name      string     `yaml:"name"`
	Platforms []string   `yaml:"platforms,omitempty,flow"`
	Outputs   []string   `yaml:"outputs,omitempty,flow"`
	Keys      keys       `yaml:",inline"`
	Overrides []override `yaml:"overrides,omitempty"`
}

// override is an item of a component's "overrides".
type override struct {
	Platforms []string `yaml:"platforms,flow"`
	Keys      keys     `yaml:",inline"`
}

// keys holds the keys of a component that can differ between platforms.
type keys struct {
	Go         goSettings     `yaml:"go,omitempty"`
	Dockerfile dockerfileKeys `yaml:"dockerfile,omitempty"`
	Image      image          `yaml:"image,omitempty"`
	Bundle     bundle         `yaml:"bundle,omitempty"`
}

// goSettings is the "go" key of a component.
type goSettings struct {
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

type dockerfileKeys struct {
	Context string            `yaml:"context,omitempty"`
	File    string            `yaml:"file,omitempty"`
	Target  string            `yaml:"target,omitempty"`
	Args    map[string]string `yaml:"args,omitempty"`
}

// image is the "image" key of a component.
type image struct {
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
	Files        []file            `yaml:"files,omitempty"`
	Labels       map[string]string `yaml:"labels,omitempty"`
	Annotations  map[string]string `yaml:"annotations,omitempty"`
	Capabilities []string          `yaml:"capabilities,omitempty,flow"`
}

// file is an item of "image.files" or "bundle.files".
type file struct {
	From  string `yaml:"from,omitempty"`
	Src   string `yaml:"src,omitempty"`
	Dst   string `yaml:"dst,omitempty"`
	Mode  string `yaml:"mode,omitempty"`
	Owner string `yaml:"owner,omitempty"`
}

// bundle is the "bundle" key of a component.
type bundle struct {
	Name   string `yaml:"name,omitempty"`
	Format string `yaml:"format,omitempty"`
	WrapIn string `yaml:"wrapIn,omitempty"`
	Files  []file `yaml:"files,omitempty"`
}

// byName turns NAME=value settings into a map. The last value for a name wins.
func byName(settings []string) map[string]string {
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

// marshal returns the keys as YAML, without comments.
func (f buildFile) marshal() (string, error) {
	text, err := yaml.Dump(f, yamlStyle()...)
	return string(text), err
}

// yamlStyle returns the formatting options for the files that init writes.
func yamlStyle() []yaml.Option {
	return []yaml.Option{yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1)}
}

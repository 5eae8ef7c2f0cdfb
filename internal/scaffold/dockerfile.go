package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/viaduct-build/viaduct/internal/compile/dockerfile"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

var dockerfileName = regexp.MustCompile(`^(?:(.+)\.)?(?:[Dd]ockerfile|Containerfile)(?:[._-]([\w.-]+))?$`)

// variantOf returns "alpine" for Dockerfile.alpine and for alpine.Dockerfile.
func variantOf(name string) string {
	m := dockerfileName.FindStringSubmatch(path.Base(name))
	if m == nil {
		return ""
	}
	return cmp.Or(m[1], m[2])
}

func isDockerfile(name string) bool {
	return dockerfileName.MatchString(name) && !slices.Contains([]string{".go", ".md", ".dockerignore"}, path.Ext(name))
}

// imageSource is a Dockerfile, with the options that the project builds it with.
type imageSource struct {
	*dockerfile.File
	filePath, context, target string
	args                      map[string]string
	// prebuilt returns the program that lies at a path of the context by the time of the build.
	prebuilt func(copied string) (builtProgram, bool)
}

// builtProgram is a program, with the settings that compile it.
type builtProgram struct {
	program   program
	file      string // its name in the context
	settings  goSettings
	isGuessed bool // the settings are not the project's own
}

// readDockerfile parses the Dockerfile at a path relative to the project's root.
func (d *Draft) readDockerfile(name string) (imageSource, error) {
	text, err := disk.ReadTextFile(filepath.Join(d.root, name), maxConfig)
	if err != nil {
		return imageSource{}, err
	}
	file, err := dockerfile.Parse(text)
	return imageSource{File: file, filePath: name, context: "."}, err
}

// loseDockerfile notes that a Dockerfile's image is not carried over because of err.
func (d *Draft) loseDockerfile(name string, err error) {
	line, why := explain(err)
	d.loseImage(name, line, "%s", why)
}

func explain(err error) (line int, why string) {
	if remark, ok := errors.AsType[*dockerfile.Remark](err); ok {
		return remark.Line, remark.Text
	}
	if errors.Is(err, fs.ErrNotExist) {
		return 0, "there is no such file"
	}
	return 0, err.Error()
}

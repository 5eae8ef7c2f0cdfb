package scaffold

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/compile/dockerfile"
	"github.com/viaduct-build/viaduct/platforms"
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

// addDockerfiles returns the folders of the programs that they ship, and whether any of them builds with Go.
func (d *Draft) addDockerfiles(programs []program) (inImages map[string]bool, usesGo bool) {
	inImages = map[string]bool{}
	for _, name := range d.filesNamed(isDockerfile, passedOver) {
		variant := variantOf(name)
		isOfAProgram := slices.ContainsFunc(programs, func(p program) bool { return p.name() == variant })
		if isHelper(path.Dir(name)) || variant != "" && !isOfAProgram {
			d.dropIn(name, 1, `an image that the project may not ship; if it does, add a component with "dockerfile"`)
			continue
		}
		source, err := d.readDockerfile(name)
		if err != nil {
			d.loseDockerfile(name, err)
			continue
		}
		source.context = d.contextOf(source)
		source.args = source.Stamps()
		source.prebuilt = func(copied string) (built, bool) { return d.builtBefore(programs, source, copied) }
		settings, shipped, err := d.convert(source)
		if err != nil {
			d.loseDockerfile(name, err)
			continue
		}
		for stage, line := range source.OtherImages() {
			d.dropIn(name, line, `the stage %s; the last one is built, and "dockerfile.target" names another`, stage)
		}
		for _, b := range shipped {
			inImages[b.program.folder()] = true
		}
		usesGo = usesGo || source.UsesGo() || len(shipped) > 0
		own := cmp.Or(variant, d.imageName(path.Dir(name)))
		d.add(&component{Keys: settings}, own, path.Base(path.Dir(path.Dir(name)))+"-"+own)
	}
	return inImages, usesGo
}

// Folders of these names say how an image is made, and not which.
var packagingFolders = strings.Fields(". build package packaging docker deploy deployments image images container")

func (d *Draft) imageName(dir string) string {
	if !slices.Contains(packagingFolders, path.Base(dir)) {
		return path.Base(dir)
	}
	if dir != "." {
		return d.imageName(path.Dir(dir))
	}
	if top, ok := locate(d.root, "."); ok {
		return top.name()
	}
	return filepath.Base(d.root)
}

// contextOf picks the folder that has the most of what a Dockerfile copies, from its own up to the project's.
func (d *Draft) contextOf(source imageSource) string {
	var needed []string
	for _, s := range source.Sources(nil) {
		needed = append(needed, s.Path)
	}
	if source.UsesGo() {
		needed = append(needed, "go.mod")
	}
	best, most := "", -1
	for dir := path.Dir(source.name); ; dir = path.Dir(dir) {
		found := 0
		for _, name := range needed {
			if len(d.glob(path.Join(dir, name))) > 0 {
				found++
			}
		}
		if found > most {
			best, most = dir, found
		}
		if dir == "." {
			return best
		}
	}
}

// builtBefore finds the program that a Makefile would have left at the path that a Dockerfile copies.
func (d *Draft) builtBefore(programs []program, source imageSource, copied string) (built, bool) {
	name := path.Base(copied)
	i := slices.IndexFunc(programs, func(p program) bool {
		suffix, isNamed := strings.CutPrefix(name, p.name())
		return isNamed && !p.cgo && platformSuffix.MatchString(suffix)
	})
	at := path.Join(source.context, copied)
	// A package may have its program's name. A Dockerfile that compiles nothing has no use for the package.
	isNamesake := !source.UsesGo() && d.glob(at+"/*.go") != nil
	if i < 0 || isText(filepath.Join(d.root, at)) && !isNamesake {
		return built{}, false
	}
	p := programs[i]
	return built{program: p, file: name, settings: p.usualSettings(), isGuessed: true}, true
}

var platformSuffix = regexp.MustCompile(`^([._-](linux|amd64|\{\{\.\w+\}\}))*$`)

// isText reports whether a path holds a folder or a script, and so no program that was built.
func isText(name string) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 4096)) // a folder has none
	_, isCode := platforms.Identify(head)
	return !isCode
}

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

package scaffold

import (
	"cmp"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/platforms"
)

// addDockerfiles adds a component for each Dockerfile. It returns the folders of the programs in those images, and
// whether any Dockerfile builds Go code.
func (d *Draft) addDockerfiles(programs []program) (inImages map[string]bool, usesGo bool) {
	inImages = map[string]bool{}
	for _, name := range d.filesNamed(isDockerfile, isSkippedFolder) {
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
		source.prebuilt = func(copied string) (builtProgram, bool) { return d.builtBefore(programs, source, copied) }
		settings, shipped, err := d.convertDockerfile(source)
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

// packagingFolders lists folder names that are too general to name an image after.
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

// contextOf guesses a Dockerfile's build context. Among the Dockerfile's folder and the folders above, it picks the one
// that holds the most copied files.
func (d *Draft) contextOf(source imageSource) string {
	var needed []string
	for _, s := range source.Sources(nil) {
		needed = append(needed, s.Path)
	}
	if source.UsesGo() {
		needed = append(needed, "go.mod")
	}
	best, most := "", -1
	for dir := path.Dir(source.filePath); ; dir = path.Dir(dir) {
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

// builtBefore finds the program that a Dockerfile expects at a copied path, where a Makefile would have built it.
func (d *Draft) builtBefore(programs []program, source imageSource, copied string) (builtProgram, bool) {
	name := path.Base(copied)
	i := slices.IndexFunc(programs, func(p program) bool {
		suffix, isNamed := strings.CutPrefix(name, p.name())
		return isNamed && !p.cgo && platformSuffix.MatchString(suffix)
	})
	at := path.Join(source.context, copied)
	// The path may also be the program's source folder. A Dockerfile that compiles nothing means the binary.
	isNamesake := !source.UsesGo() && d.glob(at+"/*.go") != nil
	if i < 0 || isText(filepath.Join(d.root, at)) && !isNamesake {
		return builtProgram{}, false
	}
	p := programs[i]
	return builtProgram{program: p, file: name, settings: p.usualSettings(), isGuessed: true}, true
}

var platformSuffix = regexp.MustCompile(`^([._-](linux|amd64|\{\{\.\w+\}\}))*$`)

// isText reports whether a path exists and is no executable binary, as with a folder or a script.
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

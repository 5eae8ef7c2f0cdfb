package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

// Source is a chart's folder as "helm package" takes it, with each subchart unpacked.
type Source struct {
	About About
	Files record.Tree
}

// About holds some fields of Chart.yaml. Templates depend on these names.
type About struct{ Name, Version, AppVersion string }

// Read reads a chart from those of its files that .helmignore leaves. Their paths start at its folder, with a slash.
// If the error is an [ErrDependency], the source is returned too.
func Read(folder []manifest.File) (Source, error) {
	files, err := contentsOf(folder)
	if err != nil {
		return Source{}, err
	}
	if _, has := files[chartFile]; !has {
		return Source{}, errors.New("it has no " + chartFile + ", or .helmignore excludes that file")
	}
	about, err := readMetadata(files[chartFile])
	if err != nil {
		return Source{}, err
	}
	source := Source{About: About{Name: about.Name, Version: about.Version, AppVersion: about.AppVersion}}
	if _, isExact := Version(about.Version); !isExact { // a placeholder, which the release's version replaces
		files[chartFile], err = withVersions(files[chartFile], "0.0.0", "")
		if err != nil {
			return Source{}, err
		}
	}
	loaded, err := load(files)
	if err != nil {
		return Source{}, err
	}
	source.Files = record.Tree{}
	if err := unpack(loaded, "", source.Files); err != nil {
		return Source{}, err
	}
	return source, checkSubcharts(loaded, "")
}

func contentsOf(folder []manifest.File) (files record.Tree, err error) {
	files = record.Tree{}
	var size int64
	for _, f := range folder {
		name := strings.TrimPrefix(f.Path, "/")
		size += f.Size
		switch {
		case f.Mode.IsDir():
			continue
		case f.Size > loader.MaxDecompressedFileSize:
			const tooLarge = "%s has more than %d MiB, which is Helm's limit for a file; split it, or list it in %s"
			return nil, fmt.Errorf(tooLarge, name, loader.MaxDecompressedFileSize>>20, ignoreFile)
		case size > record.MaxTree:
			return nil, errTooLarge
		case isStray(name):
			const stray = "%s is no chart, and Helm takes each entry of charts/ for one; move it, or list it in %s"
			return nil, fmt.Errorf(stray, name, ignoreFile)
		}
		files[name], err = contentOf(f)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}

var errTooLarge = fmt.Errorf("it holds more than %d MiB, the limit", record.MaxTree>>20)

// isStray finds a common mistake, for which Helm's own message is that a Chart.yaml is missing.
func isStray(name string) bool {
	dir, base := path.Split(name)
	isSkipped := strings.IndexAny(base, "_.") == 0
	return dir == "charts/" && !isSkipped && path.Ext(base) != ".tgz" && path.Ext(base) != ".prov"
}

// contentOf reads a file. It decodes the files that this package parses as text. Like Helm, it drops the byte order
// mark of any other.
func contentOf(f manifest.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if slices.Contains([]string{chartFile, valuesFile, ignoreFile}, path.Base(f.Path)) {
		return disk.ReadText(r, record.MaxTree)
	}
	content, err := io.ReadAll(r)
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func load(files record.Tree) (*helm.Chart, error) {
	var buffered []*loader.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: files[name]})
	}
	loaded, err := loader.LoadFiles(buffered)
	return loaded, explain(err)
}

// explain adds the file's name to an error of Helm's that lacks it.
func explain(err error) error {
	if _, isInChartFile := errors.AsType[helm.ValidationError](err); isInChartFile {
		return errors.New(strings.Replace(err.Error(), "validation:", chartFile+":", 1))
	}
	return err
}

package chart

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

// Source is a chart's folder, less what Helm would leave out.
type Source struct {
	Name  string
	Files record.Tree
}

// Read reads a chart from the files of its folder. Their paths are relative to the folder, with a leading slash.
func Read(folder []manifest.File) (Source, error) {
	rules, err := readIgnoreFile(folder)
	if err != nil {
		return Source{}, err
	}
	files := record.Tree{}
	var size int64
	for _, f := range folder {
		name := strings.TrimPrefix(f.Path, "/")
		if f.Mode.IsDir() || rules.leavesOut(name) {
			continue
		}
		size += f.Size
		if size > record.MaxTree {
			return Source{}, fmt.Errorf("it holds more than %d MiB, the limit", record.MaxTree>>20)
		}
		files[name], err = contentOf(f)
		if err != nil {
			return Source{}, err
		}
	}
	if _, has := files[chartFile]; !has {
		return Source{}, errors.New("it has no " + chartFile + ", or .helmignore excludes that file")
	}
	about, err := readMetadata(files[chartFile])
	if err != nil {
		return Source{}, err
	}
	if about.Name == "" || about.APIVersion == "" {
		return Source{}, errors.New("its " + chartFile + " needs a name and an apiVersion")
	}
	return Source{Name: about.Name, Files: files}, checkDependencies(about, files)
}

// contentOf reads a file. It decodes the files that this package parses as text, and returns other files byte for byte.
func contentOf(f manifest.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if slices.Contains([]string{chartFile, valuesFile, ignoreFile}, path.Base(f.Path)) {
		return disk.ReadText(r, record.MaxTree)
	}
	return io.ReadAll(r)
}

// ErrDependency means that a declared dependency is missing from charts/.
var ErrDependency = errors.New(`run "helm dependency build" first, for example under "before"`)

func checkDependencies(about metadata, files record.Tree) error {
	// A lock file lists dependencies as Chart.yaml does, with exact versions. apiVersion v1 calls it requirements.lock.
	locked := map[string][]string{}
	for _, file := range []string{"Chart.lock", "requirements.lock"} {
		lock, _ := readMetadata(files[file]) // an unreadable lock file allows any version
		for _, d := range lock.Dependencies {
			locked[d.Name] = append(locked[d.Name], d.Version)
		}
	}
	older, _ := readMetadata(files["requirements.yaml"])
	for _, d := range slices.Concat(about.Dependencies, older.Dependencies) {
		if !holds(files, d.Name, locked[d.Name]) {
			wanted := strings.TrimSpace(d.Name + " " + strings.Join(locked[d.Name], " or "))
			return fmt.Errorf("its dependency %s is not in charts/; %w", wanted, ErrDependency)
		}
	}
	return nil
}

// holds reports whether charts/ has a dependency as a folder, or as an archive of any of the versions.
func holds(files record.Tree, name string, versions []string) bool {
	for file, content := range files {
		if isFolder, _ := path.Match("charts/*/"+chartFile, file); isFolder {
			if about, _ := readMetadata(content); about.Name == name {
				return true
			}
		}
		rest, hasName := strings.CutPrefix(file, "charts/"+name+"-")
		version, isArchive := strings.CutSuffix(rest, ".tgz")
		_, isVersion := Version(version)
		if hasName && isArchive && (slices.Contains(versions, version) || isVersion && len(versions) == 0) {
			return true
		}
	}
	return false
}

package scaffold

import (
	"errors"
	"io/fs"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// maxConfig limits the size of a file that init reads.
const maxConfig = 4 << 20

// readConfig parses the first of the named files that exists in dir. Later calls of Drop refer to that file.
func (d *Draft) readConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		data, err := disk.ReadTextFile(filepath.Join(dir, name), maxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		d.sourceFile = name
		return conf.FirstDocument(name, data)
	}
	return nil, noFileError(names[0])
}

// noFileError reports that the other tool's config does not exist.
type noFileError string

func (name noFileError) Error() string { return "there is no " + string(name) + " here" }

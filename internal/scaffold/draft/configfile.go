package draft

import (
	"errors"
	"io/fs"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// MaxConfig limits the size of a file that init reads.
const MaxConfig = 4 << 20

// ReadConfig parses the first of the named files that exists in dir. Later calls of Drop refer to that file.
func (d *Draft) ReadConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		data, err := disk.ReadTextFile(filepath.Join(dir, name), MaxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		d.SourceFile = name
		return conf.FirstDocument(name, data)
	}
	return nil, NoFileError(names[0])
}

// NoFileError reports that the other tool's config does not exist.
type NoFileError string

func (name NoFileError) Error() string { return "there is no " + string(name) + " here" }

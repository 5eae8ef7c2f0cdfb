package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/disk"
	"github.com/viaduct-build/viaduct/internal/yamlfile"
)

const maxConfig = 4 << 20

// readConfig returns the first of another tool's files that exists.
func readConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		data, err := disk.ReadTextFile(filepath.Join(dir, name), maxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		for doc, problem := range yamlfile.Documents(bytes.NewReader(data)) {
			if problem != nil {
				return nil, fmt.Errorf("%s:%w", name, problem)
			}
			if !yamlfile.IsNull(yamlfile.Resolve(doc)) {
				return yamlfile.Resolve(doc), nil
			}
		}
		return nil, nil
	}
	return nil, fmt.Errorf("there is no %s here: %w", names[0], fs.ErrNotExist)
}

// get ignores the case of keys, as ko does.
func get(n *yaml.Node, wanted string) *yaml.Node {
	for key, value := range yamlfile.Pairs(n) {
		if strings.EqualFold(key.Value, wanted) {
			return value
		}
	}
	return nil
}

func text(n *yaml.Node, key string) string { return yamlfile.Text(get(n, key)) }

// texts takes a lone value for a list of one.
func texts(n *yaml.Node, key string) (list []string) {
	for _, item := range append(yamlfile.Items(get(n, key)), get(n, key)) {
		if value := strings.TrimSpace(yamlfile.Text(item)); value != "" {
			list = append(list, value)
		}
	}
	return list
}

// firstOf is cmp.Or for lists: a list that is set replaces its default whole.
func firstOf(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

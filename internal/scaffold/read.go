package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/yamlfile"
)

// readConfig returns the first of another tool's files that exists.
func readConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		f, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		defer f.Close()
		for doc, problem := range yamlfile.Documents(f) {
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

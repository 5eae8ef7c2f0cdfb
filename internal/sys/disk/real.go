package disk

import (
	"path/filepath"
)

// Real resolves the symlinks in an absolute path. The part of the path that does not exist is kept as it is.
func Real(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	return filepath.Join(Real(parent), filepath.Base(name))
}

// Within reports whether name is root, or lies below it. It follows no symlink.
func Within(root, name string) bool {
	rel, err := filepath.Rel(root, name)
	return err == nil && filepath.IsLocal(rel)
}

package rootfs

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Unpack writes files of img below dir, without needing root privileges. The tree must be the listing of img. Each
// symlink is rewritten to point where it would in a container, so no symlink leads out of dir.
func (t *Tree) Unpack(ctx context.Context, img v1.Image, files []File, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	wanted := map[int]map[string][]string{} // by layer and source; hard links share one
	for _, f := range files {
		err := root.MkdirAll("."+path.Dir(f.Path), 0o755)
		switch {
		case err != nil:
		case f.IsDir():
			err = root.MkdirAll("."+f.Path, 0o755)
		case f.Type == tar.TypeSymlink:
			if target, loop := Resolve(f.Path, t.readlink); loop == nil {
				rel, _ := filepath.Rel(path.Dir(f.Path), target) // both are absolute
				err = root.Symlink(rel, "."+f.Path)
			}
		case f.Type == tar.TypeReg:
			if wanted[f.Layer] == nil {
				wanted[f.Layer] = map[string][]string{}
			}
			wanted[f.Layer][f.Source] = append(wanted[f.Layer][f.Source], "."+f.Path)
		}
		if err != nil {
			return err
		}
	}
	layers, err := img.Layers()
	if err != nil {
		return err
	}
	for n, names := range wanted {
		visit := func(e Entry, content io.Reader, _ int64) error { return write(root, names[e.Path], e, content) }
		if err := WalkLayer(ctx, layers[n], visit); err != nil {
			return err
		}
	}
	return nil
}

func write(root *os.Root, names []string, e Entry, content io.Reader) error {
	if len(names) == 0 || e.Type != tar.TypeReg {
		return nil
	}
	f, err := root.OpenFile(names[0], os.O_WRONLY|os.O_CREATE|os.O_TRUNC, os.FileMode(e.Mode&0o777|0o600))
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	err = errors.Join(err, f.Close())
	for _, name := range names[1:] {
		if linkErr := root.Link(names[0], name); !errors.Is(linkErr, os.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}

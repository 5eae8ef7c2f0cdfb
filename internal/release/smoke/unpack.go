package smoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
)

// maxChain is the longest chain of interpreters that Linux follows.
const maxChain = 4

// unpack writes what the test needs below root, and returns the command that starts the program there.
func (t Test) unpack(ctx context.Context, inspector *verify.Inspector, root string) (args, env []string, err error) {
	file, err := t.Image.ConfigFile()
	if err != nil {
		return nil, nil, err
	}
	inside, err := inspector.Look(ctx, t.Image)
	if err != nil {
		return nil, nil, err
	}
	args, needed, err := t.command(inside, file.Config, root)
	if err != nil {
		return nil, nil, err
	}
	// A static program that Viaduct built is unpacked alone. Any other program may need the whole image.
	if len(needed) > 1 || t.Program == "" {
		needed = slices.Collect(inside.Files("/"))
	}
	return args, file.Config.Env, inside.Unpack(ctx, t.Image, needed, root)
}

// command returns the command line that starts the program below root. It follows a script to its interpreter, and a
// dynamic program to its loader. It also returns the files of that chain.
func (t Test) command(inside verify.Inside, image v1.Config, root string) ([]string, []rootfs.File, error) {
	name := cmp.Or(t.Program, verify.Entrypoint(image))
	if name == "" {
		return nil, nil, errors.New("the image has no entrypoint")
	}
	var args []string
	var chain []rootfs.File
	for name != "" && len(chain) < maxChain {
		f, found, err := inside.FindProgram(name, image, t.Platform)
		if err != nil {
			return nil, nil, err
		}
		if !found || f.Code == nil {
			return nil, nil, fmt.Errorf("the image has no program %s", name)
		}
		start := []string{filepath.Join(root, f.Path)}
		unpackedAlone := t.Program != "" && len(chain) == 0 && f.Code.Loader == ""
		if filepath.IsAbs(name) && !unpackedAlone {
			start[0] = filepath.Join(root, name) // a program such as busybox acts on the name that it is called by
		}
		if isLoader := len(chain) > 0 && chain[len(chain)-1].Code.Format != rootfs.Script; isLoader {
			start = append(start, "--library-path", libraryPath(inside, image, root))
		}
		args = append(start, args...)
		chain = append(chain, f)
		name = f.Code.Loader
	}
	return args, chain, nil
}

func libraryPath(inside verify.Inside, image v1.Config, root string) string {
	var dirs []string
	for _, dir := range inside.LibraryPath(image) {
		dirs = append(dirs, filepath.Join(root, dir))
	}
	return strings.Join(dirs, ":")
}

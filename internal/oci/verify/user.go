package verify

import (
	"archive/tar"
	"context"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// namesAccount reports whether a USER[:GROUP] has a name in it, which a runtime must look up in the image.
func namesAccount(user string) bool {
	name, group, _ := strings.Cut(user, ":")
	return isName(name) || isName(group)
}

func isName(id string) bool { return strings.Trim(id, "0123456789") != "" }

// CheckUser refuses an image whose user or group is a name that it does not define.
func (in *Inspector) CheckUser(ctx context.Context, img v1.Image) error {
	config, err := img.ConfigFile()
	if err != nil || config.OS == "windows" || !namesAccount(config.Config.User) {
		return err
	}
	inside, err := in.Look(ctx, img)
	if err != nil || inside.Partial {
		return err
	}
	user, group, _ := strings.Cut(config.Config.User, ":")
	for _, account := range []struct{ kind, name, file string }{
		{kind: "user", name: user, file: "/etc/passwd"},
		{kind: "group", name: group, file: "/etc/group"},
	} {
		if !isName(account.name) {
			continue
		}
		names, err := in.accounts(ctx, img, inside, account.file)
		if err != nil {
			return err
		}
		if !slices.Contains(names, account.name) {
			return Mismatchf("its %s %q is not in the image's %s", account.kind, account.name, account.file)
		}
	}
	return nil
}

// accounts returns the names that start the lines of a file such as /etc/passwd.
func (in *Inspector) accounts(ctx context.Context, img v1.Image, inside Inside, file string) ([]string, error) {
	f, found, _ := inside.Stat(file) // a loop of links leads to no file
	if !found || f.Type != tar.TypeReg {
		return nil, nil
	}
	layers, err := img.Layers()
	if err != nil {
		return nil, err
	}
	layer := layers[f.Layer]
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	key := cache.Key("accounts", digest, f.Source)
	names, known := cache.ReadNote[[]string](in.cache, key)
	if known {
		return names, nil
	}
	err = rootfs.WalkLayer(ctx, layer, func(e rootfs.Entry, content io.Reader, _ int64) error {
		if e.Path != f.Source {
			return nil
		}
		const limit = 16 << 20
		data, err := io.ReadAll(io.LimitReader(content, limit))
		for line := range strings.Lines(string(data)) {
			name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return names, cache.WriteNote(in.cache, key, names)
}

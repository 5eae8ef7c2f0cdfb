package verify

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/platforms"
)

var (
	shellWord    = regexp.MustCompile(`[\w./+@-]+`)
	shellComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// archAware matches a script that selects a program by architecture, or that runs one under an emulator.
	archAware = regexp.MustCompile(`\b(uname|print-architecture|print-arch|qemu-\w+|box64|box86)\b|\$\(arch\)`)
)

// checkLaunched refuses a foreign program that the entrypoint starts indirectly, through an init, a shell or a script.
// It checks each program that is named in the arguments or in a script that they name.
func (in *Inspector) checkLaunched(
	ctx context.Context, img v1.Image, inside Inside, config v1.Config, p platforms.Platform,
) error {
	const mostScripts = 16
	seen := map[string]bool{}
	texts := []string{strings.Join(slices.Concat(config.Entrypoint, config.Cmd), " ")}
	for i := 0; i < len(texts) && i <= mostScripts; i++ {
		text := shellComment.ReplaceAllString(texts[i], "")
		if archAware.MatchString(text) {
			continue
		}
		for _, word := range shellWord.FindAllString(text, -1) {
			f, found, _ := inside.FindProgram(word, config, p) // a loop of links starts nothing
			if !found || f.Code == nil || seen[f.Path] || inside.isDeclared(f) {
				continue
			}
			seen[f.Path] = true
			if f.Code.Format == rootfs.Script {
				script, err := in.text(ctx, img, f)
				if err != nil {
					return err
				}
				texts = append(texts, script)
			} else if f.Mode&0o111 != 0 && !mayRunOn(*f.Code, p) {
				return Mismatchf("its entrypoint %s leads to %s, which is %s code", Entrypoint(config), f.Path, f.Code)
			}
		}
	}
	return nil
}

func mayRunOn(code platforms.Code, p platforms.Platform) bool {
	return code.Fits(p) || p.Arch == "amd64" && code.Fits(platforms.Platform{OS: p.OS, Arch: "386"})
}

// text returns the start of a file in an image.
func (in *Inspector) text(ctx context.Context, img v1.Image, f rootfs.File) (string, error) {
	layers, err := img.Layers()
	if err != nil {
		return "", err
	}
	layer := layers[f.Layer]
	digest, err := layer.Digest()
	if err != nil {
		return "", err
	}
	key := cache.Key("script", digest, f.Source)
	text, known := cache.ReadNote[string](in.cache, key)
	if known {
		return text, nil
	}
	err = rootfs.WalkLayer(ctx, layer, func(e rootfs.Entry, content io.Reader, _ int64) error {
		if e.Path != f.Source {
			return nil
		}
		const limit = 256 << 10
		data, err := io.ReadAll(io.LimitReader(content, limit))
		text = string(data)
		return err
	})
	if err != nil {
		return "", err
	}
	return text, cache.WriteNote(in.cache, key, text)
}

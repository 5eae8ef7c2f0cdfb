package builder

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func TestPlacesOnABaseWithLinks(t *testing.T) {
	inBase := map[string]manifest.File{
		"/bin":     {Path: "/bin", Mode: fs.ModeSymlink, Link: "usr/bin"},
		"/usr":     {Path: "/usr", Mode: fs.ModeDir | 0o755},
		"/usr/bin": {Path: "/usr/bin", Mode: fs.ModeDir | 0o755},
		"/file":    {Path: "/file", Mode: 0o644},
	}
	lstat := func(name string) (manifest.File, bool) {
		f, ok := inBase[name]
		return f, ok
	}
	for _, c := range []struct{ program, workdir, want string }{
		{"/app/run", "/data/in/", "adds: /data /data/in"},
		{"/app/run", "/bin/sub", "adds: /usr /usr/bin /usr/bin/sub"},
		{"/app/run", "/app", "adds:"},
		{"/app/run", "/bin", "adds:"},
		{"/app/run", "/", "adds:"},
		{"/app/run", "/file", "the workdir: /file is a file in the base, and cannot become a folder"},
		{"/bin", "", "/bin is a folder in the base; name the file itself, such as /bin/app"},
	} {
		image := Image{Base: manifest.Base{Lstat: lstat}, Config: manifest.Config{WorkingDir: c.workdir}}
		_, entries, err := place(t.Context(), Target{
			Platform: platforms.Platform{OS: "linux", Arch: "amd64"},
			Programs: []Program{{Path: c.program}},
			Image:    func(context.Context) (Image, error) { return image, nil },
		})
		if err != nil {
			testenv.Equal(t, c.workdir, err.Error(), c.want)
			continue
		}
		words := []string{"adds:"}
		for _, f := range entries[0] {
			words = append(words, f.Path)
		}
		testenv.Equal(t, c.workdir, strings.Join(words, " "), c.want)
	}
}

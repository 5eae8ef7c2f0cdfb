package bases

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

const (
	passwdFile = "/etc/passwd"
	groupFile  = "/etc/group"
)

// withUsers returns the base's /etc/passwd and /etc/group with the target's users added, and a home folder for each new
// user.
func (s *Set) withUsers(ctx context.Context, t config.Target, base manifest.Base) ([]manifest.File, error) {
	passwd, err := s.readAccounts(ctx, t, base, passwdFile, "root:x:0:0:root:/root:/sbin/nologin\n")
	if err != nil {
		return nil, err
	}
	groups, err := s.readAccounts(ctx, t, base, groupFile, "root:x:0:\n")
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	for _, u := range t.Image.Users {
		before := len(passwd)
		passwd, err = passwd.with(u.Name, u.UID, fmt.Sprintf("%d::%s:/sbin/nologin", u.GID, u.Home))
		if err != nil {
			return nil, fmt.Errorf("the user %w", err)
		}
		if isThere := len(passwd) == before; isThere && u.IsPlain {
			continue
		} else if isThere {
			return nil, fmt.Errorf("the user %s is there already, so it cannot get a home or a gid", u.Name)
		}
		if !groups.has(u.GID) {
			groups, err = groups.with(u.Name, u.GID, "")
		}
		if err != nil {
			return nil, fmt.Errorf("the group %w", err)
		}
		if !exists(base, u.Home) {
			files = append(files, manifest.File{Path: u.Home, Mode: fs.ModeDir | 0o755, UID: u.UID, GID: u.GID})
		}
	}
	return append(files, passwd.file(passwdFile), groups.file(groupFile)), nil
}

func exists(base manifest.Base, name string) bool {
	if base.Lstat == nil || name == "/" {
		return name == "/"
	}
	_, found := base.Lstat(name)
	return found
}

// accounts holds the lines of /etc/passwd or /etc/group. Each line starts with "name:password:number".
type accounts []string

func numberIn(line string) string {
	fields := append(strings.Split(line, ":"), "", "")
	return fields[2]
}

func (a accounts) has(number int) bool {
	return slices.ContainsFunc(a, func(line string) bool { return numberIn(line) == fmt.Sprint(number) })
}

func (a accounts) with(name string, number int, rest string) (accounts, error) {
	i := slices.IndexFunc(a, func(line string) bool { return strings.HasPrefix(line, name+":") })
	switch {
	case i < 0:
		return append(a, fmt.Sprintf("%s:x:%d:%s", name, number, rest)), nil
	case numberIn(a[i]) != fmt.Sprint(number):
		return nil, fmt.Errorf("%s is there already, with the number %s and not %d", name, numberIn(a[i]), number)
	}
	return a, nil
}

func (a accounts) file(name string) manifest.File {
	text := strings.Join(a, "\n") + "\n"
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return manifest.File{Path: name, Mode: 0o644, Size: int64(len(text)), Open: open}
}

func (s *Set) readAccounts(
	ctx context.Context, t config.Target, base manifest.Base, name, otherwise string,
) (accounts, error) {
	open, err := s.inBase(ctx, t, base, name)
	if err != nil {
		return nil, err
	}
	text := []byte(otherwise)
	if open != nil {
		content, err := open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		text, err = disk.ReadText(content, 16<<20)
		if err != nil {
			return nil, fmt.Errorf("the base's %s: %w", name, err)
		}
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), nil
}

// inBase returns a function that opens a file of the target's base, or nil if the base has no such file.
func (s *Set) inBase(ctx context.Context, t config.Target, base manifest.Base, name string) (config.Opener, error) {
	if base.Lstat == nil {
		return nil, nil
	}
	if t.Image.Base.BuiltIn() {
		f, _ := base.Lstat(name)
		return f.Open, nil
	}
	c, _ := s.chosen(t.Image.Base, t.Platform) // always found: base was built from this choice
	inside, err := s.look(ctx, c)
	if err != nil {
		return nil, err
	}
	f, found, err := inside.Stat(name)
	if err != nil || !found || f.Type != tar.TypeReg {
		return nil, err
	}
	contents, err := extractAll(ctx, s.options.Cache, c.image, map[string]rootfs.File{name: f})
	return func() (io.ReadCloser, error) { return s.options.Cache.OpenBlob(contents[f.Layer][f.Source].Digest) }, err
}

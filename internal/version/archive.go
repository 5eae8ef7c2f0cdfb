package version

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
)

// WalkCommit calls visit for each file, folder and link that "git archive" gives for the commit that is checked out,
// and for those of its submodules.
func WalkCommit(
	ctx context.Context, root, commit string, environ []string, visit func(*tar.Header, io.Reader) error,
) error {
	return checkout{dir: root, environ: WithoutCheckout(environ)}.walk(ctx, commit, "", visit)
}

func (c checkout) walk(ctx context.Context, commit, below string, visit func(*tar.Header, io.Reader) error) error {
	if err := c.checkOwnAttributes(ctx); err != nil {
		return err
	}
	submodules, err := c.submodules(ctx)
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	defer r.Close()
	// The user's own settings must not change the line ends.
	plain := []string{"-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.attributesFile=" + os.DevNull}
	go func() { w.CloseWithError(c.run(ctx, w, append(plain, "archive", "--format=tar", commit)...)) }()
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r) // for git's exit status
			return err
		}
		if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		i := slices.IndexFunc(submodules, func(s submodule) bool { return s.path == path.Clean(h.Name) })
		h.Name = path.Join(below, h.Name)
		if err := visit(h, archive); err != nil {
			return err
		}
		if i < 0 {
			continue
		}
		inner := checkout{dir: filepath.Join(c.dir, submodules[i].path), environ: c.environ}
		if !isCheckedOut(inner.dir) {
			const cure = `run "git submodule update --init --recursive"`
			return fmt.Errorf("the submodule %s is not checked out; %s", h.Name, cure)
		}
		if err := inner.walk(ctx, submodules[i].commit, h.Name, visit); err != nil {
			return err
		}
	}
}

var exportAttribute = regexp.MustCompile(`(?m)^[^#\n].*\s[-!]?(export-ignore|export-subst)\b`)

// checkOwnAttributes refuses attributes that change the archive and are in no commit. git cannot be told to skip them.
func (c checkout) checkOwnAttributes(ctx context.Context) error {
	name, err := c.output(ctx, "rev-parse", "--git-path", "info/attributes")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.dir, name)
	}
	attributes, _ := os.ReadFile(name) // most clones have none
	if m := exportAttribute.FindSubmatch(attributes); m != nil {
		return fmt.Errorf("%s sets %s for this clone alone; move that line to .gitattributes", name, m[1])
	}
	return nil
}

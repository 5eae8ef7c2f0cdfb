package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

// Clone is one branch, as it was when it was fetched. It gets a file's content only when that is read.
type Clone struct {
	Tip      string    // empty in a repository without commits
	Trailers []Trailer // what Viaduct has committed, newest first

	options  Options
	dir      string
	settings []string
	ref      string
}

func (c *Clone) fetch(ctx context.Context) (err error) {
	args := []string{"clone", "--quiet", "--bare", "--filter=blob:none", "--single-branch", "--no-tags", "--template="}
	if c.options.Branch != "" {
		args = append(args, "--branch="+c.options.Branch)
	}
	if _, err := c.git(ctx, nil, append(args, "--origin=origin", "--", c.options.URL, c.dir)...); err != nil {
		return err
	}
	c.ref, err = c.line(ctx, "symbolic-ref", "HEAD")
	if err != nil {
		return refusal{fmt.Errorf("%q is no branch there", c.options.Branch)}
	}
	c.Tip, err = c.line(ctx, "for-each-ref", "--format=%(objectname)", c.ref)
	if err != nil {
		return err
	}
	if c.Tip != "" {
		return c.readTrailers(ctx)
	}
	branches, err := c.line(ctx, "ls-remote", "--heads", "origin")
	if branches != "" {
		return refusal{errors.New(`its default branch does not exist; name one of its branches as "toBranch"`)}
	}
	return err
}

// stat returns the mode of a path in a commit, or "". It fails if no plain file can lie there.
func (c *Clone) stat(ctx context.Context, commit, name string) (mode string, err error) {
	if commit == "" {
		return "", nil
	}
	args := []string{"ls-tree", "-z", "-t", commit, "--"}
	for step := name; step != "."; step = path.Dir(step) {
		args = append(args, step)
	}
	listing, err := c.git(ctx, nil, args...)
	for line := range strings.SplitSeq(listing, "\x00") {
		about, found, _ := strings.Cut(line, "\t")
		foundMode, _, _ := strings.Cut(about, " ")
		switch {
		case found == name && strings.HasPrefix(foundMode, "100"):
			mode = foundMode
		case found == name:
			return "", refusal{fmt.Errorf("%s is a folder or a link there", name)}
		case strings.HasPrefix(name, found+"/") && foundMode != "040000":
			return "", refusal{fmt.Errorf("%s is no folder there", found)}
		}
	}
	return mode, err
}

// Has reports whether the tip has a file. It fails if no plain file can lie at that path.
func (c *Clone) Has(ctx context.Context, name string) (bool, error) {
	mode, err := c.stat(ctx, c.Tip, name)
	return mode != "", err
}

// Read returns a file of a commit, or nil if the commit lacks it.
func (c *Clone) Read(ctx context.Context, commit, name string) ([]byte, error) {
	mode, err := c.stat(ctx, commit, name)
	if err != nil || mode == "" {
		return nil, err
	}
	content, err := c.git(ctx, nil, "cat-file", "blob", commit+":"+name)
	return append([]byte{}, content...), err
}

// CheckWrite fails if the login may not push. A rule that protects the branch shows only in a real push.
func (c *Clone) CheckWrite(ctx context.Context) error {
	if err := c.commit(ctx, "Try the login", nil); err != nil {
		return err
	}
	return c.push(ctx, "--dry-run")
}

// Change gives one file a new content, and a new owner.
type Change struct {
	Trailer
	Content []byte // nil removes the file
}

// Push commits the changes, and pushes that commit. It makes one even if no content changes, since an owner does.
func (c *Clone) Push(ctx context.Context, subject string, changes []Change) error {
	if err := c.commit(ctx, subject, changes); err != nil {
		return err
	}
	return c.push(ctx)
}

// newRef holds the commit until it is pushed.
const newRef = "refs/viaduct/new"

func (c *Clone) commit(ctx context.Context, subject string, changes []Change) error {
	message := subject + "\n\n"
	for _, change := range changes {
		message += change.line() + "\n"
	}
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit %s\ncommitter %s now\ndata %d\n%s\n", newRef, c.committer(ctx), len(message), message)
	if c.Tip != "" {
		fmt.Fprintf(&stream, "from %s\n", c.Tip)
	}
	for _, change := range changes {
		mode, err := c.stat(ctx, c.Tip, change.Path)
		switch {
		case err != nil:
			return err
		case change.Content == nil:
			fmt.Fprintf(&stream, "D %s\n", change.Path)
			continue
		case mode == "" && bytes.HasPrefix(change.Content, []byte("#!")):
			mode = "100755"
		case mode == "":
			mode = "100644"
		}
		fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", mode, change.Path, len(change.Content), change.Content)
	}
	_, err := c.git(ctx, stream.Bytes(), "fast-import", "--quiet", "--force", "--date-format=now")
	return err
}

// committer returns the name and address in the user's git settings. A CI job often has none.
func (c *Clone) committer(ctx context.Context) string {
	ident, err := c.line(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "Viaduct <viaduct@localhost>"
	}
	return ident[:strings.LastIndex(ident, ">")+1]
}

var errMoved = errors.New("its branch keeps moving")

// push tells a race from a refusal by where the branch is afterwards, since each server words the two in its own way.
func (c *Clone) push(ctx context.Context, flags ...string) error {
	args := append([]string{"push", "--quiet", "--no-verify", "--no-thin", "--no-signed"}, flags...)
	_, err := c.git(ctx, nil, append(args, "origin", newRef+":"+c.ref)...)
	if !errors.Is(err, ErrRefused) {
		return err
	}
	now, readErr := c.line(ctx, "ls-remote", "origin", c.ref)
	if tip, _, _ := strings.Cut(now, "\t"); readErr == nil && tip != c.Tip {
		return errMoved
	}
	return err
}

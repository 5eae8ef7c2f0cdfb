// Package shipping decides which files of a checkout go into a release, and notes which are not committed.
//
// An item is what one key, pattern or COPY names. Git's view of its files decides:
//
//	all ignored                 they are generated, and ship
//	some ignored                refused, unless the item says skip or ship
//	ignored by the user alone   left out, since no other clone has them
//	not committed               they ship, and make the build dirty
//
// "By the user alone" means by the user's own git settings, such as .git/info/exclude, and not by a .gitignore.
//
// Two rules hold with or without git. A file that the config names as a key or a secret is left out.
// A Git LFS pointer is refused.
package shipping

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/viaduct-build/viaduct/internal/version"
)

// Choice says what to do with an item's git-ignored files, if the item also has files that git does not ignore.
type Choice string

// The choices.
const (
	Refuse Choice = ""
	Skip   Choice = "skip"
	Ship   Choice = "ship"
)

// Item is the files that one key, pattern or COPY names.
type Item struct {
	Name    string   // for messages
	Files   []string // absolute paths, and no folders
	Ignored Choice
	Cure    string // tells the user how to set Ignored
	// Generated holds sets of files that need not be committed, such as a chart's dependencies.
	// A set does not count as generated if git tracks any of its files.
	Generated [][]string
}

// Selection says which of an item's files ship.
type Selection struct {
	LeftOut  map[string]bool
	Warnings []string
	// AsCloned is set if the item is in git and none of its ignored files ship.
	// The item's empty folders are then left out, since a fresh clone would not have them.
	AsCloned bool
}

// Checkout holds git's view of the files around one project. It is not safe for concurrent use.
type Checkout struct {
	files       *version.Files
	root        string // paths are shown from here
	secrets     []fs.FileInfo
	uncommitted map[string]string // the reason, by the file's path as messages show it
}

// Open returns the checkout that holds dir, which need not be in git.
func Open(ctx context.Context, dir string, environ []string) *Checkout {
	root, _ := version.CheckoutRoot(dir)
	c := &Checkout{
		files:       version.OpenFiles(ctx, dir, environ),
		root:        cmp.Or(root, dir),
		uncommitted: map[string]string{},
	}
	go c.files.Load()
	return c
}

// AddSecret marks a file as a secret, which never ships, even through a link. The file need not exist.
func (c *Checkout) AddSecret(name string) {
	if info, err := os.Stat(name); err == nil {
		c.secrets = append(c.secrets, info)
	}
}

// Select applies the package's rules to one item.
func (c *Checkout) Select(ctx context.Context, item Item) (Selection, error) {
	found, err := c.files.States(ctx, item.Files)
	if err != nil {
		return Selection{}, err
	}
	states := map[string]version.FileState{}
	for i, name := range item.Files {
		states[name] = found[i]
	}
	excuseGenerated(states, item.Generated)

	s := Selection{LeftOut: map[string]bool{}}
	var ignored, others, secrets []string
	for _, name := range item.Files {
		switch state := states[name]; {
		case c.isSecret(name):
			s.LeftOut[name] = true
			secrets = append(secrets, c.show(name))
		case state == version.IgnoredByUser && item.Ignored != Ship:
			s.LeftOut[name] = true
		case state == version.Ignored, state == version.IgnoredByUser:
			ignored = append(ignored, name)
		case !placeholder.MatchString(filepath.Base(name)):
			others = append(others, name)
		}
	}
	switch {
	case item.Ignored == Skip:
		for _, name := range ignored {
			s.LeftOut[name] = true
		}
	case item.Ignored == Refuse && len(ignored) > 0 && len(others) > 0:
		const mixed = "%s holds files that git ignores, mixed with other files; " +
			"the ignored files may be secrets:\n  %s\n%s"
		return s, fmt.Errorf(mixed, item.Name, c.list(ignored, others), item.Cure)
	}
	if len(s.LeftOut) > 0 && len(s.LeftOut) == len(states) {
		return s, nothingLeft(item, secrets)
	}
	for _, secret := range secrets {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s is left out of %s: it is a key or a secret", secret, item.Name))
	}
	isInGit := slices.ContainsFunc(found, func(state version.FileState) bool { return state != version.Outside })
	s.AsCloned = isInGit && (len(ignored) == 0 || item.Ignored == Skip)
	return s, c.noteShipped(item, states, s)
}

// A placeholder keeps a folder in git until a generator fills it.
var placeholder = regexp.MustCompile(`(?i)^[._]?(gitkeep|gitignore|keep|placeholder)(\.txt|\.md)?$`)

// excuseGenerated counts generated files as tracked ones.
func excuseGenerated(states map[string]version.FileState, sets [][]string) {
	for _, set := range sets {
		if slices.ContainsFunc(set, func(name string) bool { return states[name] == version.Tracked }) {
			continue
		}
		for _, name := range set {
			states[name] = min(states[name], version.Tracked)
		}
	}
}

func nothingLeft(item Item, secrets []string) error {
	switch {
	case len(secrets) > 0:
		return fmt.Errorf("%s is a key or a secret of this config, so it cannot ship", secrets[0])
	case item.Ignored == Skip:
		return fmt.Errorf(`git ignores all of %s, so "ignored: skip" leaves nothing`, item.Name)
	}
	const cure = "commit it, or have .gitignore list it if it is generated"
	return fmt.Errorf("only your own git settings ignore %s, so no other clone has it; %s", item.Name, cure)
}

func (c *Checkout) noteShipped(item Item, states map[string]version.FileState, s Selection) error {
	for _, name := range item.Files {
		if s.LeftOut[name] {
			continue
		}
		if isLFSPointer(name) {
			return fmt.Errorf(`%s is a Git LFS pointer, and not the file itself; run "git lfs pull"`, c.show(name))
		}
		if states[name] == version.Uncommitted {
			c.uncommitted[c.show(name)] = notCommitted
		}
	}
	return nil
}

func (c *Checkout) isSecret(name string) bool {
	if len(c.secrets) == 0 {
		return false
	}
	info, err := os.Stat(name)
	isSame := func(secret fs.FileInfo) bool { return os.SameFile(secret, info) }
	return err == nil && slices.ContainsFunc(c.secrets, isSame)
}

// isLFSPointer reports whether a file is a Git LFS pointer. It returns false for an unreadable file, which fails later,
// when it is packed.
func isLFSPointer(name string) bool {
	const longestPointer = 1024
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > longestPointer {
		return false
	}
	content, _ := os.ReadFile(name)
	return lfsPointer.Match(content)
}

var lfsPointer = regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\r?\n(?s:.*)oid sha256:`)

// CheckFolder fails for a submodule that has not been checked out, which would ship without its files.
func (c *Checkout) CheckFolder(dir string) error {
	if !c.files.IsEmptySubmodule(dir) {
		return nil
	}
	return c.emptySubmodule(dir)
}

func (c *Checkout) emptySubmodule(dir string) error {
	return fmt.Errorf(`%s is a submodule that is not checked out; run "git submodule update --init"`, c.show(dir))
}

package version

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Git is the state of a checkout.
type Git struct {
	Describe    string   // Dev outside git, or before the first commit
	Tag         string   // the version tag on this very commit, if any
	Tags        []string // all version tags on this commit
	LastTag     string   // the version tag that Describe counts from
	Branch      string   // empty when detached
	Commit      string
	ShortCommit string
	Dirty       bool      // a tracked file differs from the commit
	Edits       string    // a hash of those differences
	CommitTime  time.Time // the epoch where there is no commit
	Run         Run       // the CI run that is building this commit, if any
}

// shortHash is the length of a short commit hash. Git's own length grows with the clone, but a version must not vary.
const shortHash = 7

// A setting in .gitmodules can hide a submodule's edits from git, though not from the compiler.
const editsInSubmodules = "--ignore-submodules=untracked"

var described = regexp.MustCompile(`^(.+)-(\d+)-g[0-9a-f]+$`)

// ReadGit describes the checkout that holds dir. It considers only tags that consist of prefix and a version, and
// strips the prefix.
func ReadGit(ctx context.Context, dir, prefix string, environ []string) (Git, error) {
	g := Git{Describe: Dev, CommitTime: time.Unix(0, 0).UTC(), Run: ReadRun(environ, "")}
	// Look for a checkout without running git. Then any failure of git, such as "dubious ownership" in a
	// CI container, is an error and never a silent "dev".
	if !inCheckout(dir, environ) {
		return g, nil
	}
	repo := checkout{dir: dir, environ: environ}
	status, err := repo.output(ctx,
		"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no", editsInSubmodules)
	if err != nil {
		return g, err
	}
	for line := range strings.Lines(status) {
		switch fields := strings.Fields(line); {
		case fields[0] != "#":
			g.Dirty = true
		case fields[1] == "branch.oid" && fields[2] != "(initial)":
			g.Commit = fields[2]
		case fields[1] == "branch.head" && fields[2] != "(detached)":
			g.Branch = fields[2]
		}
	}
	if g.Commit == "" {
		g.Dirty = false
		return g, nil
	}
	g.ShortCommit = g.Commit[:shortHash]

	g.Run = ReadRun(environ, g.Commit)

	var group errgroup.Group
	group.Go(func() error { return repo.describe(ctx, &g, prefix) })
	group.Go(func() error {
		out, err := repo.output(ctx, "-c", "log.showSignature=false", "log", "-1", "--format=%ct")
		if err != nil {
			return err
		}
		seconds, err := strconv.ParseInt(out, 10, 64)
		g.CommitTime = time.Unix(seconds, 0).UTC()
		return err
	})
	if g.Dirty {
		group.Go(func() error {
			h := sha256.New()
			err := repo.run(ctx, h, "diff-index", "--patch", "--binary", editsInSubmodules, "HEAD", "--")
			g.Edits = hex.EncodeToString(h.Sum(nil))
			return err
		})
	}
	err = group.Wait()
	return g, err
}

// CheckoutRoot returns the top of the git checkout that holds the absolute path dir.
func CheckoutRoot(dir string) (string, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

type checkout struct {
	dir     string
	environ []string
	stdin   io.Reader // may be nil
}

func inCheckout(dir string, environ []string) bool {
	_, found := CheckoutRoot(disk.Real(dir))
	return found || process.Getenv(environ, "GIT_DIR") != ""
}

func (c checkout) output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := c.run(ctx, &out, args...)
	return strings.TrimSpace(out.String()), err
}

func (c checkout) run(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := process.Command(ctx, "git", args...)
	cmd.Dir = c.dir
	cmd.Stdin = c.stdin
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	cmd.Env = append(slices.Clip(c.environ), "GIT_OPTIONAL_LOCKS=0") // keeps "status" from writing to .git
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("reading the version from git: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

package scaffold

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// checkout holds what git knows about the project. It is empty outside a git checkout.
type checkout struct {
	branch string // the default branch
	remote string // origin's URL, without credentials
	prefix string // the project's path in the checkout, with a trailing slash
}

func readCheckout(ctx context.Context, dir string) checkout {
	git := func(args ...string) string {
		cmd := process.Command(ctx, "git", args...)
		cmd.Dir = dir
		out, _ := cmd.Output() // each answer is optional
		return strings.TrimSpace(string(out))
	}
	c := checkout{prefix: git("rev-parse", "--show-prefix"), remote: git("config", "remote.origin.url")}
	if u, err := url.Parse(c.remote); err == nil && u.User != nil && u.Scheme != "ssh" {
		u.User = nil
		c.remote = u.String()
	} else if err != nil && strings.Contains(c.remote, "://") {
		c.remote = ""
	}
	c.branch = strings.TrimPrefix(git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"), "refs/remotes/origin/")
	for _, usual := range []string{"main", "master"} {
		if c.branch == "" && git("for-each-ref", "refs/heads/"+usual, "refs/remotes/origin/"+usual) != "" {
			c.branch = usual
		}
	}
	if c.branch == "" {
		c.branch = git("branch", "--show-current")
	}
	return c
}

var hosted = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]+@)?([\w.-]+\.\w+)(?::\d+)?` + // the host
	`[:/]([^/]+)/([^/]+?)(?:\.git)?(?:/.*)?$`) // the owner and the name

// splitRepository splits a remote's URL, or a module path, into host, owner and name.
func splitRepository(address string) (host, owner, name string) {
	if m := hosted.FindStringSubmatch(address); m != nil {
		return m[1], m[2], m[3]
	}
	return "", "", ""
}

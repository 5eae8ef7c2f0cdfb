// Package gitrepo reads and commits files in a remote git repository, with the git command. It never forces a push.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Options say how to reach one branch of a repository.
type Options struct {
	URL      string
	Branch   string // empty for the default branch
	Token    string // empty for git's own credentials
	Environ  []string
	Policy   network.Policy
	Insecure []string // hosts that may have the token over plain HTTP
}

// ErrRefused marks a failure that another attempt would meet too, such as a missing login or a protected branch.
var ErrRefused = errors.New("git was refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

// Use clones the branch into a temporary folder, and calls work. It starts again with a new clone if the network fails,
// or if the branch has moved before work could push.
func (o Options) Use(ctx context.Context, work func(*Clone) error) error {
	const mostRaces = 50 // each is lost to a run that has succeeded
	for races := 0; ; races++ {
		err := o.Policy.Do(ctx, o.URL, func() error { return o.useOnce(ctx, work) })
		if !errors.Is(err, errMoved) || races == mostRaces {
			return err
		}
		o.Policy.Log.Info("%s has a new commit; trying again", o.URL)
	}
}

func (o Options) useOnce(ctx context.Context, work func(*Clone) error) error {
	dir, err := os.MkdirTemp("", "viaduct-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c := &Clone{options: o, dir: dir}
	c.settings, err = o.settings()
	if err != nil {
		return err
	}
	if err := c.fetch(ctx); err != nil {
		return err
	}
	return work(c)
}

// tokenVariable carries the token to git's credential helper, so that it is in no argument and no file.
const tokenVariable = "VIADUCT_GIT_TOKEN"

// settings returns the arguments that every git command starts with.
func (o Options) settings() ([]string, error) {
	settings := []string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "log.showSignature=false"}
	if stall := int(o.Policy.Stall.Seconds()); stall > 0 {
		settings = append(settings, "-c", "http.lowSpeedLimit=1", "-c", fmt.Sprint("http.lowSpeedTime=", stall))
	}
	u, err := url.Parse(o.URL)
	if o.Token == "" || err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return settings, nil //nolint:nilerr // an SSH address is no URL
	}
	if strings.ContainsAny(o.Token, "\r\n") { // git would print all but the first line
		return nil, refusal{errors.New("its token's variable holds more than one line")}
	}
	if u.Scheme == "http" && !registry.AllowsPlainHTTP(u, o.Insecure) {
		const cure = "use https, or allow that with --insecure-registry"
		return nil, refusal{fmt.Errorf("the token would go to %s in plain HTTP; %s", u.Host, cure)}
	}
	// The empty helper turns off the user's own, which would store the token. Ours serves one host, so that a redirect
	// cannot take the token elsewhere.
	const helper = `!f() { printf 'username=x-access-token\npassword=%s\n' "$` + tokenVariable + `"; }; f`
	forHost := fmt.Sprintf("credential.%s://%s.helper=%s", u.Scheme, u.Host, helper)
	return append(settings, "-c", "credential.helper=", "-c", forHost), nil
}

// environ keeps git and ssh from asking for a password, which would hang a CI job.
func (o Options) environ() []string {
	defaults := []string{"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"}
	own := []string{"GIT_TERMINAL_PROMPT=0", "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", tokenVariable + "=" + o.Token}
	return slices.Concat(defaults, version.WithoutCheckout(o.Environ), own)
}

var isTransient = regexp.MustCompile(`(?i)(error:|HTTP) (408|429|5\d\d)|could not resolve|failed to connect|` +
	`connection (refused|reset|timed out|closed)|empty reply|early EOF|too slow|transfer closed|(recv|send) failure|` +
	`unexpected disconnect|bad line length`)

// git runs a command in the clone, and returns its output. input may be nil.
func (c *Clone) git(ctx context.Context, input []byte, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := process.Command(ctx, "git", slices.Concat(c.settings, args)...)
	cmd.Dir = c.dir
	cmd.Env = c.options.environ()
	if args[0] != "clone" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+c.dir)
	}
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	said := strings.TrimSpace(stderr.String())
	if err == nil || said == "" || ctx.Err() != nil {
		return stdout.String(), err
	}
	if c.options.Token != "" { // a server may repeat it
		said = strings.ReplaceAll(said, c.options.Token, "***")
	}
	err = fmt.Errorf("git %s failed:\n  %s", args[0], process.Indent(said))
	if isTransient.MatchString(said) {
		return "", &network.TransientError{Err: err}
	}
	return "", refusal{err}
}

func (c *Clone) line(ctx context.Context, args ...string) (string, error) {
	out, err := c.git(ctx, nil, args...)
	return strings.TrimSpace(out), err
}

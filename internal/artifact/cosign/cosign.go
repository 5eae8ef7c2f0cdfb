// Package cosign signs images and files with the user's cosign, and finds the signatures that are there.
package cosign

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Tool is the user's cosign.
type Tool struct {
	Dir      string // the folder that a key's path is relative to
	Environ  []string
	Registry *registry.Client
	Log      *progress.Log
}

// Signer signs with one key, or as one identity.
type Signer struct {
	Identity

	tool  Tool
	flags []string
}

// Signer returns a signer for the given settings. It fails if cosign is missing, or has no key or token to sign with.
func (t Tool) Signer(ctx context.Context, sign record.Sign) (Signer, error) {
	if _, err := exec.LookPath("cosign"); err != nil {
		return Signer{}, errors.New(`"attest.sign" needs cosign on the PATH; see https://docs.sigstore.dev`)
	}
	s := Signer{tool: t, flags: append([]string{"--yes"}, sign.Args...)}
	if sign.Key != "" {
		s.flags = append(s.flags, "--key="+sign.Key)
	}
	var err error
	s.Identity, err = s.identify(ctx)
	return s, err
}

// setting returns the value of one of cosign's flags, from the arguments or else from its COSIGN_ variable.
func (s Signer) setting(name string) string {
	variable := "COSIGN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	value := process.Getenv(s.tool.Environ, variable)
	for _, flag := range s.flags {
		if flag == "--"+name {
			value = "true"
		}
		if given, ok := strings.CutPrefix(flag, "--"+name+"="); ok {
			value = given
		}
	}
	return value
}

func (s Signer) isOn(name string) bool {
	on, _ := strconv.ParseBool(s.setting(name)) // cosign refuses any other value
	return on
}

// flagsWithout returns the user's flags, except for flags that start with one of the refused prefixes.
func (s Signer) flagsWithout(refused ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(s.flags), startsWith(slices.Concat(refused...)...))
}

// run runs cosign, with env beside the user's variables.
func (t Tool) run(ctx context.Context, env []string, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stdout bytes.Buffer
	stderr := &promptWatch{prompted: func() { stop(errNoToken) }}
	cmd := process.Command(ctx, "cosign", args...)
	cmd.Dir = t.Dir
	cmd.Env = slices.Concat(env, t.Environ)
	cmd.Stdout = &stdout
	cmd.Stderr = stderr
	if err := cmd.Run(); err != nil {
		failure := fmt.Errorf("cosign %s failed: %w\n  %s", args[0], err, process.Indent(stderr.text.String()))
		return nil, cmp.Or(context.Cause(ctx), failure)
	}
	return stdout.Bytes(), nil
}

// promptWatch collects cosign's messages. It calls prompted if cosign starts an interactive login, which the user could
// not see.
type promptWatch struct {
	text     strings.Builder
	prompted func()
}

func (w *promptWatch) Write(p []byte) (int, error) {
	w.text.Write(p)
	if strings.Contains(w.text.String(), "device flow") {
		w.prompted()
	}
	return len(p), nil
}

func startsWith(prefixes ...string) func(string) bool {
	return func(s string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
	}
}

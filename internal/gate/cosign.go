package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/cache"
	"github.com/viaduct-build/viaduct/internal/process"
	"github.com/viaduct-build/viaduct/internal/record"
)

// cosign runs the user's, with env beside the user's variables.
func (h Host) cosign(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := process.Command(ctx, "cosign", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Dir, slices.Concat(env, h.Environ), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cosign %s failed: %w\n  %s", args[0], err, indent(stderr.String())))
	}
	return stdout.Bytes(), nil
}

// cosignAccess lets cosign reach a repository as Viaduct does. By itself it reads one
// credentials file alone. The login goes in variables, which no process list shows.
func (h Host) cosignAccess(repository string, flags []string) (env []string, err error) {
	access, err := h.Registry.Access(repository)
	own, _, _ := strings.Cut(repository, "/")
	home, _, _ := strings.Cut(h.signatureHome(repository), "/")
	if access.PlainHTTP {
		env = append(env, "COSIGN_ALLOW_HTTP_REGISTRY=true")
	}
	switch login := access.Login; {
	case home != own: // cosign would send it to both
	case slices.ContainsFunc(slices.Concat(h.Environ, flags), startsWith("COSIGN_REGISTRY_USERNAME=", "COSIGN_REGISTRY_TOKEN=", "--registry-username", "--k8s-keychain")):
	case login.RegistryToken != "":
		env = append(env, "COSIGN_REGISTRY_TOKEN="+login.RegistryToken)
	case login.Username != "" && login.Password != "":
		env = append(env, "COSIGN_REGISTRY_USERNAME="+login.Username, "COSIGN_REGISTRY_PASSWORD="+login.Password)
	}
	return env, err
}

// signatureHome returns where cosign keeps the signatures of a repository's images.
func (h Host) signatureHome(repository string) (home string) {
	for _, setting := range h.Environ {
		if value, ok := strings.CutPrefix(setting, "COSIGN_REPOSITORY="); ok {
			home = value
		}
	}
	return cmp.Or(home, repository)
}

// Flags of "cosign sign" that "cosign sign-blob" refuses.
var imageFlags = strings.Fields(`--allow- --annotations -a --attachment --k8s-keychain --output-payload --payload
	--record-creation-timestamp --recursive -r --registry- --sign-container-identity --upload`)

func startsWith(prefixes ...string) func(string) bool {
	return func(s string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
	}
}

func indent(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") }

func checkSigner(ctx context.Context, sign *record.Sign, host Host) error {
	if sign == nil {
		return nil
	}
	if _, err := exec.LookPath("cosign"); err != nil {
		return errors.New(`"attest.sign" needs cosign on the PATH; see https://docs.sigstore.dev`)
	}
	_, err := signerOf(ctx, sign, host)
	return err
}

// signerOf returns what tells our signatures from those of other keys.
func signerOf(ctx context.Context, sign *record.Sign, host Host) (string, error) {
	if sign.Key == "" {
		return "keyless", nil
	}
	public, err := host.cosign(ctx, nil, "public-key", "--key="+sign.Key)
	if err != nil {
		return "", fmt.Errorf("the key %s cannot be used; check that it is there, and COSIGN_PASSWORD\n%w", sign.Key, err)
	}
	return cache.Key(string(public))[:32], nil
}

func signFlags(sign *record.Sign) []string {
	flags := append([]string{"--yes"}, sign.Args...)
	if sign.Key != "" {
		flags = append(flags, "--key="+sign.Key)
	}
	return flags
}

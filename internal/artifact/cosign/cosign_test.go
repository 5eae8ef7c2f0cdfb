package cosign

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAccess(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"auth.json": `{"auths": {
		"basic.test": {"username": "me", "password": "pw"}, "token.test": {"registrytoken": "tk"}}}`})
	client := Must(registry.New(registry.Options{Keychain: registry.NewKeychain(filepath.Join(dir, "auth.json"))}))
	const login = "COSIGN_REGISTRY_USERNAME=me COSIGN_REGISTRY_PASSWORD=pw"
	for _, c := range []struct{ repository, variable, flag, want string }{
		{repository: "basic.test/app", want: login},
		{repository: "token.test/app", want: "COSIGN_REGISTRY_TOKEN=tk"},
		{repository: "other.test/app"},
		{repository: "127.0.0.1:5000/app", want: "COSIGN_ALLOW_HTTP_REGISTRY=true"},
		{repository: "basic.test/app", variable: "COSIGN_REPOSITORY=basic.test/signatures", want: login},
		{repository: "basic.test/app", variable: "COSIGN_REPOSITORY=other.test/signatures"},
		{repository: "basic.test/app", variable: "COSIGN_REGISTRY_TOKEN=own"},
		{repository: "basic.test/app", flag: "--k8s-keychain"},
	} {
		signer := Signer{tool: Tool{Environ: []string{c.variable}, Registry: client}, flags: []string{c.flag}}
		Equal(t, fmt.Sprint(c), strings.Join(Must(signer.access(c.repository)), " "), c.want)
	}
}

// signed returns an image in a new registry, with a blob of a kind: as a referrer, or under cosign 2's tag.
func signed(t *testing.T, client *registry.Client, kind, content string) record.Subject {
	name := MemoryRegistry(t).Host + "/app"
	repo := Must(client.Repository(name))
	image := Must(registry.Push(t.Context(), repo, Shell("linux/amd64")))
	blob := static.NewLayer([]byte(content), types.MediaType(strings.TrimPrefix(kind, "tag ")))
	Check(t, repo.PutBlob(t.Context(), blob))
	m := Must(registry.Artifact("application/unknown", *Must(partial.Descriptor(blob)), new(image.Descriptor()), nil))
	ref := m.Digest.String()
	if strings.HasPrefix(kind, "tag ") {
		ref = registry.SignatureTag(image.Digest)
		m = Must(registry.Artifact("application/unknown", m.Layers[0], nil, nil))
	}
	Check(t, registry.PutArtifact(t.Context(), repo, ref, m))
	return record.Subject{Repository: name, Digest: image.Digest}
}

// The real cosign runs in the tests of the whole program. This one says what it was asked, and signs nothing.
func standIn(t *testing.T) Signer {
	dir := t.TempDir()
	Write(t, dir, Files{"cosign": `#!/bin/sh
case $1 in sign-blob) echo "$@" > "${2#--bundle=}" ;; *) echo "$@" ;; esac`})
	t.Setenv("PATH", dir)
	sign := record.Sign{Key: "k", Args: []string{"--recursive", "--tlog-upload=false"}}
	return Must(Tool{Dir: dir, Registry: fixture.Client(t)}.Signer(t.Context(), sign))
}

func TestFilesGetNoImageFlags(t *testing.T) {
	asked := string(Must(standIn(t).SignFile(t.Context(), Bytes([]byte("sums")))))
	Contains(t, asked, "--yes --tlog-upload=false --key=k")
	Lacks(t, asked, "--recursive")
}

func TestSigningIsReadBack(t *testing.T) {
	signer := standIn(t)
	sign := func(kind, content string) []Written {
		return Must(signer.Sign(t.Context(), []record.Subject{signed(t, signer.tool.Registry, kind, content)}))
	}
	Equal(t, "second signatures", len(sign("tag "+payloadType, annotated(signer.ID))), 0)
	Contains(t, fmt.Sprint(signer.ReadBack(t.Context(), sign("other", "{}"))), "the registry has no signature")
	err := signer.ReadBack(t.Context(), sign("tag "+payloadType, annotated("other")))
	Contains(t, fmt.Sprint(err), "the registry has no signature")
}

func TestASignatureThatIsNeverListed(t *testing.T) {
	host := Acting(t, MemoryRegistry(t).Host, ReferrersAPI()).Host
	signer := standIn(t)
	repo := Must(signer.tool.Registry.Repository(host + "/app"))
	image := Must(registry.Push(t.Context(), repo, Shell("linux/amd64")))
	written := Must(signer.Sign(t.Context(), []record.Subject{{Repository: repo.String(), Digest: image.Digest}}))
	Equal(t, "its listings may lag", repo.HasReferrersAPI(), true)
	Contains(t, fmt.Sprint(signer.await(t.Context(), written[0], time.Now())), "the registry has no signature")
}

func TestCosignDoesNotWaitForAPerson(t *testing.T) {
	signer := standIn(t)
	Write(t, signer.tool.Dir, Files{"cosign": `#!/bin/sh
echo "Non-interactive mode detected, using device flow." >&2; exec /bin/sleep 600`})
	_, err := signer.SignFile(t.Context(), Bytes(nil))
	Contains(t, fmt.Sprint(err), "id-token: write")
}

func TestOldCosignIsRecognised(t *testing.T) {
	signer := standIn(t)
	Write(t, signer.tool.Dir, Files{"cosign": "#!/bin/sh\necho 'Error: unknown flag: --statement' >&2; exit 1"})
	_, err := signer.AttestFiles(t.Context(), nil)
	Equal(t, "the error", err, ErrTooOld)
}

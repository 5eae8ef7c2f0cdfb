package cosign

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func token(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func TestEachIdentityHasItsOwnID(t *testing.T) {
	tool := standIn(t).tool
	alice := token(`{"iss": "i", "email": "a@example.test", "iat": 1}`)
	Write(t, tool.Dir, Files{"token": alice + "\n"})
	const github = "ACTIONS_ID_TOKEN_REQUEST_URL=u ACTIONS_ID_TOKEN_REQUEST_TOKEN=t GITHUB_WORKFLOW_REF="
	idOf := func(settings string) string {
		var sign record.Sign
		tool.Environ = nil
		for setting := range strings.FieldsSeq(settings) {
			if strings.HasPrefix(setting, "--") {
				sign.Args = append(sign.Args, setting)
			} else {
				tool.Environ = append(tool.Environ, setting)
			}
		}
		return Must(tool.Signer(t.Context(), sign)).ID
	}
	seen := map[string]bool{}
	for _, alike := range [][]string{
		{"--key=k", "COSIGN_KEY=k"},
		{"--key=other"},
		{"--sk"},
		{
			"SIGSTORE_ID_TOKEN=" + alice,
			"COSIGN_IDENTITY_TOKEN=" + token(`{"iss": "i", "email": "a@example.test", "iat": 2}`),
			"--identity-token=token",
			"--identity-token=" + filepath.Join(tool.Dir, "token"),
		},
		{"SIGSTORE_ID_TOKEN=" + token(`{"iss": "other", "email": "a@example.test"}`)},
		{"SIGSTORE_ID_TOKEN=" + token(`{"iss": "i", "sub": "b"}`)},
		{github + "one GITHUB_RUN_ID=1", github + "one GITHUB_RUN_ID=2"},
		{github + "two"},
		{"BUILDKITE_AGENT_ACCESS_TOKEN=t"},
		{"BUILDKITE_AGENT_ACCESS_TOKEN=t"},
	} {
		id := idOf(alike[0])
		Equal(t, alike[0]+" has another's ID", seen[id], false)
		seen[id] = true
		for _, settings := range alike[1:] {
			Equal(t, settings, idOf(settings), id)
		}
	}
}

func TestKeylessNeedsAToken(t *testing.T) {
	tool := standIn(t).tool
	_, err := tool.Signer(t.Context(), record.Sign{Args: []string{"--oidc-disable-ambient-providers"}})
	Contains(t, fmt.Sprint(err), "id-token: write")

	tool.Environ = []string{"SIGSTORE_ID_TOKEN=" + Password}
	_, err = tool.Signer(t.Context(), record.Sign{})
	Contains(t, fmt.Sprint(err), "is not a JWT")
	Lacks(t, fmt.Sprint(err), Password)
}

package scaffold

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/scaffold/drafttest"
	"github.com/viaduct-build/viaduct/internal/scaffold/goreleaser"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheWorkflowAsksForWhatTheConfigNeeds(t *testing.T) {
	plain := fromSource(t, Files{"main.go": drafttest.MainFile})
	Check(t, AddGitHubWorkflow(plain, "v1.2.3-4-gabc1234"))
	text := plain.Companions[workflowFile]
	Contains(t, text, "contents: read", "viaduct@main\n", "registry: ghcr.io/${{", "go-version-file: go.mod")
	Lacks(t, text, "forge-token", "buildkitd", "login-action")

	full := fromGoReleaser(t, `builds: [{ldflags: -s, goarch: [amd64, arm64, arm]}]
release: {github: {owner: a, name: shop}}
dockers: [{image_templates: "quay.io/{{.Env.OWNER}}/shop"}]`, Files{
		"Dockerfile": "FROM alpine\nCOPY shop /usr/bin\nRUN true && apk add x",
	})
	Check(t, AddGitHubWorkflow(full, "v1.2.3"))
	text = full.Companions[workflowFile]
	Contains(t, text, "contents: write", "viaduct@v1.2.3\n", "forge-token:", "BUILDKIT_HOST:",
		"OWNER: ${{ vars.OWNER }}", "password: ${{ secrets.REGISTRY_QUAY_IO_PASSWORD }}")
	Lacks(t, text, "registry: ghcr.io")
	Contains(t, drafttest.Notes(full), "set the secrets REGISTRY_QUAY_IO_USER")
}

func TestTheWorkflowGoesToTheCheckoutsTop(t *testing.T) {
	root := drafttest.Project(t, Files{"services/api/main.go": drafttest.MainFile})
	git(t, root, "init", "-q", "-b", "trunk")
	d := Must(FromSource(t.Context(), filepath.Join(root, "services")))
	Check(t, AddGitHubWorkflow(d, ""))
	Contains(t, d.Companions["../"+workflowFile], "working-directory: services\n", "go-version-file: go.mod", "[trunk]")
	Equal(t, "marker", drafttest.At(t, d, "markers.0"), "{name: latest-ci.txt, branch: trunk}")
}

func TestAWorkflowStampsNoConstantForTheVersion(t *testing.T) {
	d := fromGoReleaser(t, "builds: [{ldflags: '-X main.v={{.Env.VERSION}}'}]", nil)
	Check(t, AddGitHubWorkflow(d, "dev"))
	Lacks(t, d.Companions[workflowFile], "vars.VERSION")
	Contains(t, drafttest.Notes(d), "the value of VERSION; in build.yaml, write {{.Version}}")
}

func fromGoReleaser(t *testing.T, config string, files Files) *draft.Draft {
	root := drafttest.Project(t, files)
	Write(t, root, Files{".goreleaser.yml": config})
	return Must(goreleaser.Convert(t.Context(), root))
}

func git(t *testing.T, dir string, args ...string) {
	cmd := Command(t, "git", args...)
	cmd.Dir = dir
	Check(t, cmd.Run())
}

package scaffold

import (
	"path/filepath"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheWorkflowAsksForWhatTheConfigNeeds(t *testing.T) {
	plain := fromSource(t, Files{"main.go": mainFile})
	Check(t, plain.AddGitHubWorkflow("v1.2.3-4-gabc1234"))
	text := plain.companions[workflowFile]
	Contains(t, text, "contents: read", "viaduct@main\n", "registry: ghcr.io/${{", "go-version-file: go.mod")
	Lacks(t, text, "forge-token", "buildkitd", "login-action")

	full := fromGoReleaser(t, oneBuild+`release: {github: {owner: a, name: shop}}
dockers: [{image_templates: "quay.io/{{.Env.OWNER}}/shop"}]`, Files{"Dockerfile": copiesShop + "RUN true && apk add x"})
	Check(t, full.AddGitHubWorkflow("v1.2.3"))
	text = full.companions[workflowFile]
	Contains(t, text, "contents: write", "viaduct@v1.2.3\n", "forge-token:", "BUILDKIT_HOST:",
		"OWNER: ${{ vars.OWNER }}", "password: ${{ secrets.REGISTRY_QUAY_IO_PASSWORD }}")
	Lacks(t, text, "registry: ghcr.io")
	Contains(t, notes(full), "set the secrets REGISTRY_QUAY_IO_USER")
}

func TestTheWorkflowGoesToTheCheckoutsTop(t *testing.T) {
	root := project(t, Files{"services/api/main.go": mainFile})
	git(t, root, "init", "-q", "-b", "trunk")
	d := Must(FromSource(t.Context(), filepath.Join(root, "services")))
	Check(t, d.AddGitHubWorkflow(""))
	Contains(t, d.companions["../"+workflowFile], "working-directory: services\n", "go-version-file: go.mod", "[trunk]")
	Equal(t, "marker", at(t, d, "markers.0"), "{name: latest-ci.txt, branch: trunk}")
}

func TestAWorkflowStampsNoConstantForTheVersion(t *testing.T) {
	d := fromGoReleaser(t, "builds: [{ldflags: '-X main.v={{.Env.VERSION}}'}]", nil)
	Check(t, d.AddGitHubWorkflow("dev"))
	Lacks(t, d.companions[workflowFile], "vars.VERSION")
	Contains(t, notes(d), "the value of VERSION; in build.yaml, write {{.Version}}")
}

package scaffold

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/scaffold/drafttest"
	"github.com/viaduct-build/viaduct/internal/scaffold/goreleaser"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAProjectsOwnPipelineStays(t *testing.T) {
	root := drafttest.Project(t, Files{"services/api/main.go": drafttest.MainFile, pipelineFile: "test: {}"})
	git(t, root, "init", "-q")
	d := Must(FromSource(t.Context(), filepath.Join(root, "services")))
	Check(t, AddGitLabPipeline(d, "v1.2.3"))
	Contains(t, d.Companions["../"+includedFile], "viaduct@v1.2.3", "VIADUCT_FOLDER: services", "resource_group:")
	Contains(t, drafttest.Notes(d), "include: .gitlab/viaduct.yml")
}

func TestAPageInANestedGroup(t *testing.T) {
	root := drafttest.Project(t, Files{"main.go": drafttest.MainFile, ".goreleaser.yaml": "version: 2"})
	git(t, root, "init", "-q")
	git(t, root, "remote", "add", "origin", "git@gitlab.com:acme/tools/shop.git")
	d := Must(goreleaser.Convert(t.Context(), root))
	Equal(t, "the forge", d.Forge.URL, "https://gitlab.com/acme/tools/shop")
	Check(t, AddGitHubWorkflow(d, ""))
	Contains(t, d.Companions[workflowFile], "secrets.GITLAB_TOKEN", "concurrency: viaduct-${{ github.sha }}")
}

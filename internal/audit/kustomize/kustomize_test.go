package kustomize_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAKustomizationHidesOnlyWhatItReads(t *testing.T) {
	audittest.Install(t, Files{
		"kustomize": "echo '{kind: Pod, metadata: {name: p}, spec: {containers: [{image: new}]}}'",
	})
	audittest.InFolder(t, Files{
		"kustomization.yaml": "resources: [api.yaml]",
		"api.yaml":           audittest.Pod("api", "", "replaced:1"),
		"extras/db.yaml":     audittest.Pod("db", "", "db:1"),
	})
	inv := Must(input.Options{}.Read(t.Context(), []string{"."}))
	Equal(t, "images", fmt.Sprint(inv.Images()), "[example.test/db:1 new]")
}

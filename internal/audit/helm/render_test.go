package helm_test

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestChartsAndKustomizationsGoToTheirTools(t *testing.T) {
	const tool = `echo "${0##*/} $*" > called
echo '{kind: Pod, metadata: {name: p}, spec: {containers: [{image: a}]}}'`
	audittest.Install(t, Files{"helm": tool, "kustomize": tool})
	audittest.InFolder(t, Files{
		"My_Chart/Chart.yaml":      "",
		"c-1.0.tgz":                "",
		"-base/kustomization.yaml": "",
		"v.yaml":                   "",
	})
	options := input.Options{Values: []string{"v.yaml"}, Log: progress.New(io.Discard, progress.Options{})}
	for _, test := range []struct {
		arg, service string
		called       []string
	}{
		{"My_Chart", "my-chart", []string{"helm template ", " --values=v.yaml ", " -- my-chart ./My_Chart\n"}},
		{"My_Chart/Chart.yaml", "my-chart", []string{" -- my-chart ./My_Chart\n"}},
		{"c-1.0.tgz", "c-1-0", []string{" -- c-1-0 ./c-1.0.tgz\n"}},
		{"https://example.test/x/c:2", "c", []string{" --repo=https://example.test/x ", " --version=2 ", " -- c c\n"}},
		{"oci://localhost/x/c:2", "c", []string{" --version=2 ", " --plain-http -- c oci://localhost/x/c\n"}},
		{"-base", "p", []string{"kustomize build ./-base\n"}},
	} {
		inv := Must(options.Read(t.Context(), []string{test.arg}))
		Equal(t, test.arg, audittest.Workloads(inv), test.service+" | Pod/p | a")
		Contains(t, string(Must(os.ReadFile("called"))), test.called...)
	}

	audittest.Install(t, Files{"helm": "echo no such value >&2; exit 1"})
	inv, err := options.Read(t.Context(), []string{"My_Chart", "-base"})
	Contains(t, fmt.Sprint(err), "My_Chart: helm failed: no such value")
	Contains(t, fmt.Sprint(inv.NotAudited.Broken()), "-base: reading this needs kustomize")

	audittest.Install(t, Files{"kubectl": tool})
	Must(options.Read(t.Context(), []string{"-base"}))
	Equal(t, "without kustomize", string(Must(os.ReadFile("called"))), "kubectl kustomize ./-base\n")
}

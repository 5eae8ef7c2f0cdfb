package infer_test

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestImagesThatAreNotWrittenOut(t *testing.T) {
	container := func(fields string) string {
		return audittest.Object("Pod", "name: p", "{containers: [{"+fields+"}]}")
	}
	env := func(pairs ...string) string {
		var all []string
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			all = append(all, "{name: "+name+", value: '"+value+"'}")
		}
		return "env: [" + strings.Join(all, ", ") + "]"
	}
	const (
		agent = "a.test/agent:2"
		task  = "{params: [{name: tool, default: 'a:1'}], steps: [{image: '$(params.tool)'}]}"
		call  = "{steps: [[{arguments: {parameters: [{name: tool, value: 'b:1'}]}}]]}"
		tool  = "{inputs: {parameters: [{name: tool, default: 'a:1'}]}, " +
			"container: {image: '{{inputs.parameters.tool}}'}}"
	)
	for _, test := range []struct{ input, want string }{
		{container(env("AGENT_IMAGE=a.test/agent", "AGENT_IMAGE_TAG=2")), agent},
		{container(env("AGENT_VERSION=2", "AGENT_IMAGE=a.test/agent")), agent},
		{container(env("IMAGE_REGISTRY=a.test", "IMAGE=agent", "IMAGE_TAG=2")), agent},
		{container(env("A_REPOSITORY=a.test/agent", "A_TAG=2", "GIT_REPO=a.test/code", "GIT_TAG=v1")), agent},
		{container(env("A_IMAGE_REPO=a.test", "A_IMAGE_NAME=agent", "A_IMAGE_TAG=2")), agent},
		{container("args: [--agent-image=a.test/agent, --agent-image-tag, '2']"), agent},
		{container(env("V=2") + ", args: ['--image=a.test/agent:$(V)']"), agent},
		{container("args: ['--image', 'app=a.test/agent:2']"), agent},
		{container("args: ['-c', 'run --helper-image acme/k:1']"), "acme/k:1"},
		{audittest.Object("Task", "name: t", task), "a:1"},
		{audittest.Object("TaskRun", "name: t", "{params: [{name: tool, value: 'b:1'}], taskSpec: "+task+"}"), "b:1"},
		{audittest.Object("Workflow", "name: w", "{templates: ["+call+", "+tool+"]}"), "a:1 b:1"},
		{audittest.Object("Cluster", "name: c", "{image: {repo: a.test/agent, tag: '2'}}"), agent},
		{audittest.Object("Release", "name: c", `{values: "image: a.test/agent:2\n"}`), agent},
		{audittest.Object("Pod", "name: p, annotations: {sidecar.istio.io/proxyImage: 'a.test/agent:2'}", "{}"), agent},
		{"kind: ConfigMap\n" + `data: {a.json: '{"jobs": [{"image": "a.test/agent:2"}]}'}`, agent},
		{"services: {a: {image: 'a:1', environment: [JOB_IMAGE=a.test/agent:2]}}", "a.test/agent:2 a:1"},
	} {
		input, want := test.input, test.want
		Equal(t, input, strings.Join(Must(audittest.Piped(t, input)).Images(), " "), want)
	}
}

package infer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// found returns the images of one object. Another stands beside it, since input without images is refused.
func found(t *testing.T, object string) string {
	first, _, _ := strings.Cut(audittest.Workloads(Must(audittest.Piped(t, object+"---\n[zzz]"))), "zzz")
	return strings.TrimSpace(first[strings.LastIndex(first, "|")+1:])
}

func TestImagesThatAContainerPassesOn(t *testing.T) {
	env := func(name, value string) string { return fmt.Sprintf("env: [{name: %s, value: %q}]", name, value) }
	digest := "db@sha256:" + Sum("")
	for _, test := range []struct{ fields, want string }{
		{env("RELATED_IMAGE_DB", "pg:16"), "pg:16?"},
		{env("AGENT_IMAGE", "example.test/agent"), "example.test/agent?"},
		{env("IMAGES", "db=pg:16,cache=redis:7"), "pg:16? redis:7?"},
		{env("IMAGE_FOR_JOBS", "acme/job:edge"), "acme/job:edge?"},
		{env("ANYTHING", "example.test/agent:v2"), "example.test/agent:v2?"},
		{env("ANYTHING", digest), digest + "?"},
		{env("ANYTHING", "pg:16"), ""},
		{env("ANYTHING", "example.test/label-key"), ""},
		{env("ANYTHING", "example.test/db:5432"), ""},
		{env("IMAGE_URL", "resizer:8080"), ""},
		{env("IMAGE_URL", "https://example.test/a:v1"), ""},
		{env("IMAGE_PULL_POLICY", "always"), ""},
		{"args: [--sidecar-image=envoy:v1]", "envoy:v1?"},
		{"command: [run, --image, envoy:v1, other:v1]", "envoy:v1?"},
		{"args: [--image=x, envoy:v1]", ""},
		{"args: [--image=own:v1]", ""}, // and it stays the container's own
	} {
		spec := "{containers: [{" + test.fields + ", image: own:v1}]}"
		Equal(t, test.fields, found(t, audittest.Object("Pod", "name: p", spec)),
			strings.TrimSpace(test.want+" own:v1"))
	}
}

func TestImagesOfACustomResource(t *testing.T) {
	for _, test := range []struct{ spec, want string }{
		{"{image: redis}", "redis"},
		{"{image: redis, version: 7.2}", "redis:7.2"},
		{"{image: redis:6, version: 7.2}", "redis:6"},
		{"{image: db, repository: acme, tag: v1}", "acme/db:v1"},
		{"{image: {registry: example.test, repository: db, tag: v1}}", "example.test/db:v1"},
		{"{image: {repository: db, digest: 'sha256:" + Sum("") + "'}}", "db@sha256:" + Sum("")},
		{"{deep: [{backupImage: acme/backup:v1}]}", "acme/backup:v1?"},
		{"{images: {operator: acme/op:v1, agent: {repository: acme/agent, tag: v2}}}", "acme/op:v1? acme/agent:v2?"},
		{"{image: ubuntu-22.04}", ""},
		{"{imagePullSecrets: [{name: login}]}", ""},
		{"{metadata: {image: redis}}", ""},
	} {
		Equal(t, test.spec, found(t, audittest.Object("Database", "name: d", test.spec)), test.want)
	}
}

func TestImagesOfAConfigMap(t *testing.T) {
	const configMap = `kind: ConfigMap
metadata: {name: c}
data:
  helperImage: busybox:1.36
  address: redis:6379
  settings.yaml: |
    sidecars:
      - image: "envoy:v1"
        upstream: api:v1
`
	Equal(t, "images", found(t, configMap), "envoy:v1? busybox:1.36?")
}

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

// stack is a registry of other people's images, which a project reads as example.com.
type stack struct {
	*project
	registry *Registry
	proxy    *Proxy
}

func newStack(t *testing.T) *stack {
	s := &stack{project: newProject(t, ""), registry: NewRegistry(t)}
	s.proxy = NewProxy(t, s.registry.Host)
	s.both("both:1")
	s.amd64("narrow:1")
	s.registry.Push("liar:1", Listing(Index(Shell("linux/amd64")), "linux/arm64", named("linux/amd64")))
	wrongEntrypoint := Starting(Image("linux/arm64", Entry{Name: "app", Content: ELF("amd64", "")}), "/app")
	s.registry.Push("deep:1", Index(Shell("linux/amd64"), wrongEntrypoint))
	return s
}

func (s *stack) both(paths ...string) {
	for _, path := range paths {
		s.registry.Push(path, Index(Shell("linux/amd64"), Shell("linux/arm64")))
	}
}

func (s *stack) amd64(paths ...string) {
	for _, path := range paths {
		s.registry.Push(path, Shell("linux/amd64"))
	}
}

func (s *stack) audit(code int, args ...string) outcome {
	s.t.Helper()
	command := []string{"audit", "--retry-for=0", "--mirror=example.com=" + s.proxy.Host}
	return s.exits(code, append(command, args...)...)
}

// verdicts returns each workload's on arm64.
func (s *stack) verdicts(code int, args ...string) (all string) {
	s.t.Helper()
	var report audit.Report
	out := s.audit(code, append(args, "--format=json")...)
	Check(s.t, json.Unmarshal([]byte(out.stdout), &report))
	for _, service := range report.Services {
		for _, w := range service.Workloads {
			all += fmt.Sprintf("%s=%s ", w.Name, w.Verdicts[platforms.Platform{OS: "linux", Arch: "arm64"}])
		}
	}
	return all
}

func pod(name, spec string, images ...string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: 'example.com/%s'}", i, image))
	}
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec: {%s containers: [%s]}
`, name, spec, strings.Join(containers, ", "))
}

func affinity(terms ...string) string {
	required := "{nodeSelectorTerms: [" + strings.Join(terms, ", ") + "]}"
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " + required + "}},"
}

func selectorTerm(key, operator, values string) string {
	return fmt.Sprintf("{matchExpressions: [{key: %s, operator: %s, values: [%s]}]}", key, operator, values)
}

func TestAuditVerdicts(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.proxy.Set(Refuse("/private/", 403, "DENIED"))
	const (
		both   = "example.com/both:1"
		narrow = "example.com/narrow:1"
		deep   = "example.com/deep:1"
		none   = "example.com/none:1"
	)
	down := FreeAddress(t) + "/down:1"
	table := s.audit(3, both, narrow, "example.com/liar:1", deep, none, "example.com/private:1", down).stdout
	Contains(t, strings.Join(strings.Fields(table), " "),
		"both:1 supported supported",
		"narrow:1 supported missing it offers linux/amd64",
		"liar:1 supported mislabelled",
		"deep:1 supported supported",
		"none:1 unknown unknown not found",
		"private:1 unknown unknown denied",
		"down:1 unknown unknown unreachable",
	)
	Contains(t, s.audit(3, "--deep", deep).stdout, "its entrypoint /app is amd64 ELF code")
	s.audit(1, both, none)
	s.audit(0, narrow, "--platform", "linux/amd64")

	s.write(Files{"many.yaml": pod("a", "", "both:1") + pod("b", "", "both:1", "both:1")})
	s.proxy.Set(nil)
	s.audit(0, "many.yaml")
	requests := s.proxy.Requests("manifests|blobs")
	Equal(t, "requests with a warm cache", fmt.Sprint(requests), "[HEAD /v2/both/manifests/1]")
}

func TestAuditScheduling(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	const arch = "kubernetes.io/arch"
	onAMD64 := selectorTerm(arch, "In", "amd64")
	for name, c := range map[string]struct{ spec, verdict string }{
		"plain":     {spec: "", verdict: "missing"},
		"selector":  {spec: "nodeSelector: {kubernetes.io/arch: amd64},", verdict: "pinned"},
		"windows":   {spec: "nodeSelector: {beta.kubernetes.io/os: windows},", verdict: "pinned"},
		"in":        {spec: affinity(selectorTerm(arch, "In", "amd64, s390x")), verdict: "pinned"},
		"not-in":    {spec: affinity(selectorTerm(arch, "NotIn", "arm64")), verdict: "pinned"},
		"either":    {spec: affinity(onAMD64, selectorTerm("zone", "In", "a")), verdict: "missing"},
		"empty":     {spec: affinity(onAMD64, "{}"), verdict: "pinned"},
		"both-hold": {spec: "nodeSelector: {kubernetes.io/arch: arm64}," + affinity(onAMD64), verdict: "pinned"},
		"init":      {spec: "initContainers: [{name: i, image: 'example.com/liar:1'}],", verdict: "mislabelled"},
	} {
		code := 3
		if c.verdict == "pinned" {
			code = 0
		}
		s.write(Files{"pod.yaml": pod(name, c.spec, "both:1", "narrow:1")})
		Equal(t, name, s.verdicts(code, "pod.yaml"), "Pod/"+name+"="+c.verdict+" ")
	}
}

func TestARestrictionDoesNotCoverInferredImages(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	const spec = "nodeSelector: {kubernetes.io/arch: amd64}, initContainers: [{args: [--agent=example.com/narrow:1]}],"
	s.write(Files{"pod.yaml": pod("operator", spec, "both:1")})
	Equal(t, "verdict", s.verdicts(3, "pod.yaml"), "Pod/operator=missing ")
}

func TestAuditSuggests(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.amd64("a:v1.9.0", "a:v1.9.1", "a:v1.10.0", "a:v1.9.0-alpine3.18", "a:v1.11.0-alpine3.18")
	s.amd64("b:1.0", "c:1.0", "long:1.0.0")
	s.both("a:v1.9.2", "a:v1.11.0", "a:v1.11.1", "a:v2.0.0-rc.1-alpine3.19")
	s.registry.Push("b:1.0-arm64", Shell("linux/arm64"))
	s.registry.Push("c-arm64:1.0", Shell("linux/arm64"))
	narrow := s.registry.Get("narrow:1")
	wide := Index(Shell("linux/amd64"), Shell("linux/arm64"))
	for n := range 100 {
		path := fmt.Sprintf("long:1.%d.0", n+1)
		if n < 70 {
			s.registry.Push(path, narrow)
		} else {
			s.registry.Push(path, wide)
		}
	}
	// Tag lists come in pages.
	s.proxy.Set(On("/long/tags/list", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		page := len(r.URL.Query().Get("last"))
		var tags []string
		for n := range 50 {
			tags = append(tags, fmt.Sprintf("1.%d.0", page*50+n+1))
		}
		if page == 0 {
			w.Header().Set("Link", `</v2/long/tags/list?last=x>; rel="next"`)
		}
		Check(t, json.NewEncoder(w).Encode(map[string][]string{"tags": tags}))
	}))
	for image, want := range map[string]string{
		"a:v1.9.0":            "linux/arm64 since v1.9.2\n",
		"a:v1.10.0":           "linux/arm64 since v1.11.0\n",
		"a:v1.9.0-alpine3.18": "since v2.0.0-rc.1-alpine3.19 (a new major version, a prerelease)",
		"c:1.0":               "exists: example.com/c-arm64:1.0",
		"long:1.0.0":          "since 1.71.0 (found by bisection",

		"b:1.0": "no later version has linux/arm64 yet; a separate linux/arm64 image exists: example.com/b:1.0-arm64",
	} {
		Contains(t, s.audit(3, "--suggest", "example.com/"+image).stdout, want)
	}
	Equal(t, "requests are bounded", len(s.proxy.Requests("/long/manifests/1")) < 40, true)
	const versions = `| 1.11 | v1.11.1 | ✅ since v1.11.0 | ✅ since v1.11.0 |
| 1.10 | v1.10.0 | ✅ since v1.10.0 | ❌ |
| 1.9 | v1.9.2 | ✅ since v1.9.0 | ✅ since v1.9.2 |`
	Contains(t, s.audit(0, "--versions", "example.com/a", "--format=markdown").stdout, versions)
}

func TestAuditOwnRelease(t *testing.T) {
	t.Parallel()
	p := newProject(t, "components: [app, {name: api, platforms: linux/amd64}]")
	p.run("build")
	lines := strings.Split(p.exits(3, "audit", "dist/release.json", "--deep").stdout, "\n")
	missesAPI := func(line string) bool { return strings.Contains(line, " api ") && strings.Contains(line, "missing") }
	Equal(t, "api's row", slices.ContainsFunc(lines, missesAPI), true)
}

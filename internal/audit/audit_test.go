package audit_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

var (
	amd64 = platforms.Platform{OS: "linux", Arch: "amd64"}
	arm64 = platforms.Platform{OS: "linux", Arch: "arm64"}

	amdOnly = Index(Shell("linux/amd64"))
	armOnly = Index(Shell("linux/arm64"))
	both    = Index(Shell("linux/amd64"), Shell("linux/arm64"))
)

// stack is a loopback registry that stands in for example.test, and serves both:1, amd:1 and arm:1.
type stack struct {
	*Registry
	t        *testing.T
	options  audit.Options
	question audit.Question
	warnings strings.Builder
}

func newStack(t *testing.T) *stack {
	s := &stack{Registry: MemoryRegistry(t), t: t}
	s.Push("both:1", both)
	s.Push("amd:1", amdOnly)
	s.Push("arm:1", armOnly)

	c := Must(cache.Open(t.Context(), t.TempDir()))
	t.Cleanup(c.Close)
	client := Must(registry.New(registry.Options{
		Cache:    c,
		Keychain: registry.NewKeychain(),
		Mirrors:  []registry.Mirror{{From: "example.test", To: s.Host}},
	}))
	s.options = audit.Options{Registry: client, Cache: c, Log: progress.New(&s.warnings, progress.Options{})}
	s.question.Platforms = inventory.UsualPlatforms()
	return s
}

// audit takes what standard input would hold.
func (s *stack) audit(text string) *audit.Report {
	s.t.Helper()
	inv, err := piped(s.t, text)
	Check(s.t, err)
	return Must(audit.NewAuditor(s.options).Audit(s.t.Context(), inv, s.question))
}

func piped(t *testing.T, text string) (*inventory.Inventory, error) {
	return input.Options{Stdin: strings.NewReader(text)}.Read(t.Context(), []string{"-"})
}

// workloads gives a line to each, and marks inferred images with "?". It asks about no platform, and so no registry.
func workloads(t *testing.T, inv *inventory.Inventory) string {
	auditor := audit.NewAuditor(audit.Options{Log: progress.New(io.Discard, progress.Options{})})
	var all []string
	for _, service := range Must(auditor.Audit(t.Context(), inv, audit.Question{})).Services {
		for _, w := range service.Workloads {
			line := service.Name + " | " + w.Name + " |"
			for _, img := range w.Images {
				line += " " + img.Reference
				if img.Inferred {
					line += "?"
				}
			}
			all = append(all, line)
		}
	}
	return lines(all...)
}

func lines(all ...string) string { return strings.Join(all, "\n") }

// podSpec takes further fields, and the names of images at example.test.
func podSpec(fields string, images ...string) string {
	var containers []string
	for _, image := range images {
		containers = append(containers, fmt.Sprintf(`{image: "example.test/%s"}`, image))
	}
	return fmt.Sprintf("{containers: [%s], %s}", strings.Join(containers, ", "), fields)
}

func object(kind, metadata, spec string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {%s}\nspec: %s\n", kind, metadata, spec)
}

// pod is a workload of the service "shop".
func pod(name, fields string, images ...string) string {
	return object("Pod", "namespace: shop, name: "+name, podSpec(fields, images...))
}

func node(name, arch string) string {
	return object("Node", fmt.Sprintf("name: %s, labels: {kubernetes.io/arch: %s}", name, arch), "{}")
}

func affinity(terms ...string) string {
	required := "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + strings.Join(terms, ", ")
	return "affinity: {nodeAffinity: {" + required + "]}}}"
}

func term(expressions ...string) string {
	return "{matchExpressions: [" + strings.Join(expressions, ", ") + "]}"
}

func expression(key, operator, values string) string {
	return fmt.Sprintf("{key: %s, operator: %s, values: [%s]}", key, operator, values)
}

func arch(operator, values string) string { return expression("kubernetes.io/arch", operator, values) }

func verdicts(v audit.Verdicts) string { return fmt.Sprint(v[amd64], " ", v[arm64]) }

func counts(r *audit.Report) string {
	return fmt.Sprintf("%d gaps, %d unknown, %d accepted", r.Gaps, r.Unknowns, r.Accepted)
}

func firstImage(r *audit.Report) audit.Image { return r.Services[0].Workloads[0].Images[0] }

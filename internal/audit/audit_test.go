package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/audittest"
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
	inv, err := audittest.Piped(s.t, text)
	Check(s.t, err)
	return Must(audit.NewAuditor(s.options).Audit(s.t.Context(), inv, s.question))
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

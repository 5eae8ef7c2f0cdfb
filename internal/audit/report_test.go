package audit_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestVerdicts(t *testing.T) {
	s := newStack(t)
	s.Push("single:1", Shell("linux/amd64"))
	s.Push("mislisted:1", Listing(amdOnly, "linux/arm64", Shell("linux/amd64")))
	foreign := Image("linux/arm64", Entry{Name: "app", Content: ELF("amd64", "")})
	s.Push("foreign:1", Index(Shell("linux/amd64"), foreign))
	s.Push("pruned:1", both)
	pruned := Must(Shell("linux/arm64").Digest())
	s.Delete("pruned", "manifests", pruned)

	for _, test := range []struct {
		image        string
		deep         bool
		want, detail string
	}{
		{image: "pruned:1", want: "supported missing", detail: fmt.Sprintf("its manifest %s is missing", pruned)},
		{image: "both:1", want: "supported supported"},
		{image: "both:1", deep: true, want: "supported supported"},
		{image: "amd:1", want: "supported missing", detail: "it offers linux/amd64"},
		{image: "single:1", want: "supported missing", detail: "it offers linux/amd64"},
		{
			image: "mislisted:1", want: "supported mislabelled",
			detail: "its index entry says linux/arm64, but its config says linux/amd64",
		},
		{image: "foreign:1", want: "supported supported"},
		{
			image: "foreign:1", deep: true, want: "supported mislabelled",
			detail: "none of its executables is for linux/arm64: /app is amd64 ELF code",
		},
		{image: "both:2", want: "unknown unknown", detail: "not found"},
		{image: "$(IMAGE)", want: "unknown unknown", detail: "not an image reference"},
	} {
		s.options.Deep = test.deep
		img := firstImage(s.audit(audittest.Pod("web", "", test.image)))
		Equal(t, test.image, verdicts(img.Verdicts), test.want)
		Equal(t, test.image+": detail", img.Details[arm64], test.detail)
	}
	Equal(t, "digest", firstImage(s.audit("example.test/both:1")).Digest, Must(both.Digest()).String())
}

func TestAServiceIsAsBadAsItsWorstImage(t *testing.T) {
	report := newStack(t).audit(audittest.Pod("b", "", "amd:1", "gone:1", "both:1") + audittest.Pod("a", "", "both:1"))
	shop := report.Services[0]
	Equal(t, "the sound workload", verdicts(shop.Workloads[0].Verdicts), "supported supported")
	Equal(t, "the other", verdicts(shop.Workloads[1].Verdicts), "unknown missing")
	Equal(t, "the service", verdicts(shop.Verdicts), "unknown missing")
	Equal(t, "counts", counts(report), "1 gaps, 2 unknown, 0 accepted")
}

func TestScheduling(t *testing.T) {
	s := newStack(t)
	const anywhere, onAMD, onARM = "supported supported", "supported pinned", "pinned supported"
	zone := expression("zone", "In", "a")
	for _, test := range []struct{ fields, want string }{
		{"nodeSelector: {disk: ssd, kubernetes.io/os: linux}", anywhere},
		{"nodeSelector: {kubernetes.io/arch: amd64}", onAMD},
		{"nodeSelector: {beta.kubernetes.io/arch: arm64}", onARM},
		{affinity(term(arch("In", "amd64, s390x"), zone)), onAMD},
		{affinity(term(arch("NotIn", "amd64"))), onARM},
		{affinity(term(arch("Exists", ""))), anywhere},
		{affinity(term(arch("In", "amd64, arm64"), arch("NotIn", "arm64"))), onAMD},
		{affinity(term(arch("In", "amd64")), term(arch("In", "arm64"))), anywhere},
		{affinity(term(arch("In", "amd64")), term(zone)), anywhere},
		{affinity(term(arch("In", "amd64")), "{}"), onAMD},
		{affinity(term(arch("In", "amd64, arm64"))) + ", nodeSelector: {kubernetes.io/arch: arm64}", onARM},
		{"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [" +
			"{preference: " + term(arch("In", "amd64")) + "}]}}", anywhere},
	} {
		Equal(t, test.fields, verdicts(s.audit(audittest.Pod("web", test.fields, "both:1")).Services[0].Verdicts),
			test.want)
	}
}

func TestARestrictionCoversOnlyThePodsOwnImages(t *testing.T) {
	const onAMD = "nodeSelector: {kubernetes.io/arch: amd64}"
	s := newStack(t)
	Equal(t, "its own", counts(s.audit(audittest.Pod("web", onAMD, "amd:1"))), "0 gaps, 0 unknown, 0 accepted")

	report := s.audit(audittest.Pod("web", onAMD+", args: [--image=example.test/amd:1]", "both:1"))
	Equal(t, "one that it passes on", verdicts(report.Services[0].Verdicts), "supported missing")
}

func TestIgnore(t *testing.T) {
	s := newStack(t)
	audittest.InFolder(t, nil)
	for entry, accepts := range map[string]bool{
		"image: example.test/amd:1":            true,
		"image: example.test/amd":              true,
		"image: '*/amd:*'":                     true,
		"image: amd":                           false,
		"image: example.test/a.d":              false,
		"workload: web":                        true,
		"workload: shop/Pod/*":                 true,
		"service: shop":                        true,
		"service: shop, workload: other":       false,
		"service: shop, platform: linux/arm64": true,
		"service: shop, platform: linux/amd64": false,
	} {
		Write(t, ".", Files{"ignore.yaml": "# accepted\n- {reason: soon, " + entry + "}"})
		s.question.Ignore = Must(audit.ReadIgnore("ignore.yaml"))
		report := s.audit(audittest.Pod("web", "", "amd:1"))
		got := fmt.Sprint(counts(report), " ", firstImage(report).Accepted, s.question.Ignore.Unused())
		want := "1 gaps, 0 unknown, 0 accepted map[] [ignore.yaml:2]"
		if accepts {
			want = "0 gaps, 0 unknown, 1 accepted map[linux/arm64:soon] []"
		}
		Equal(t, entry, got, want)
		Equal(t, entry+": verdict", firstImage(report).Verdicts[arm64], audit.Missing)
	}
}

func TestIgnoreFileMistakesAreAllNamed(t *testing.T) {
	audittest.InFolder(t, Files{"ignore.yaml": audittest.Lines(
		"- {image: a}",
		"- {reason: everything}",
		"- {imgae: a, reason: r}",
		"- {image: a, reason: r, platform: arm64}",
	)})
	_, err := audit.ReadIgnore("ignore.yaml")
	Contains(t, fmt.Sprint(err),
		`ignore.yaml:1: an accepted gap needs a "reason"`,
		`ignore.yaml:2: an accepted gap needs a "reason"`,
		`ignore.yaml:3: unknown key "imgae"; did you mean "image"?`,
		`ignore.yaml:4: platform "arm64" is not of the form os/arch`,
	)
}

func TestNoTagIsGuessed(t *testing.T) {
	s := newStack(t)
	s.Push("amd:latest", both)
	report := s.audit(audittest.Object("Pod", "name: p",
		"{containers: [{env: [{name: A_IMAGE, value: example.test/amd}]}]}"))
	Equal(t, "verdicts", verdicts(firstImage(report).Verdicts), "unknown unknown")
}

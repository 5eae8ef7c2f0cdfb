//go:build integration

package benchmarks

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

var targets = []string{"linux/amd64", "linux/arm64", "linux/s390x"}

// peers builds six real programs with ko, with go build alone, and with Viaduct.
type peers struct {
	*bench
	programs []string
	caches   string // holds each tool's own caches
	cold     bool   // each tool has an empty Go cache of its own, too
	prefix   string
	config   string
	version  string
	stamp    string
	edits    int
}

type tool string

const (
	ko       tool = "ko"
	koCached tool = "ko, KOCACHE"
	goBuild  tool = "go build alone"
	ours     tool = "viaduct"
)

var tools = []tool{ko, koCached, goBuild, ours}

func newPeers(b *testing.B) *peers {
	Command(b, "ko")
	p := &peers{bench: newBench(b), caches: b.TempDir(), prefix: "first", version: "v1.0.0-dirty", stamp: "v1.0.0"}
	Write(b, p.dir, Files{
		"go.mod": string(Must(os.ReadFile("testdata/workload.mod"))),
		"go.sum": string(Must(os.ReadFile("testdata/workload.sum"))),
	})
	fmt.Println("vendoring the workload; Go downloads the modules that its cache lacks")
	vendor := Command(b, "go", "mod", "vendor")
	vendor.Dir = p.dir
	Output(b, vendor)
	list := Command(b, "go", "list", "tool")
	list.Dir = p.dir
	p.programs = slices.Sorted(strings.FieldsSeq(Output(b, list))) // crane first

	// ko gets the same files as Viaduct's built-in base, from loopback.
	var bases []v1.Image
	for _, target := range targets {
		platform := Must(platforms.Parse(target))
		bases = append(bases, Must(manifest.Image(Must(manifest.Static()), platform, manifest.Config{})))
	}
	p.registry.Push("base:latest", Index(bases...))
	const ldflags = "[-s, -w, '-X main.version={{.Env.STAMP}}']"
	p.config = fmt.Sprintf(`platforms: [%s]
defaults: {go: {ldflags: %s}}
components:
`, strings.Join(targets, ", "), ldflags)
	for _, program := range p.programs {
		p.config += fmt.Sprintf("  - {name: %s, go: {main: %s}}\n", path.Base(program), program)
	}
	Write(b, p.dir, Files{
		"build.yaml": p.config,
		".ko.yaml":   "defaultBaseImage: " + p.proxy.Host + "/base:latest\ndefaultLdflags: " + ldflags + "\n",
	})
	settle()
	return p
}

func (p *peers) run(t tool, more ...string) (total sample) {
	own := filepath.Join(p.caches, strings.Fields(strings.ReplaceAll(string(t), ",", ""))[0])
	env := []string{"STAMP=" + p.stamp}
	if p.cold {
		env = append(env, "GOCACHE="+own+"-gocache")
	}
	repo := fmt.Sprintf("%s/%s/%d", p.proxy.Host, p.prefix, len(t))
	switch t {
	case ours:
		args := []string{"build", "--push", "--registry", repo, "--store", "store-" + p.prefix, "--version", p.version}
		return p.time(append(env, "VIADUCT_CACHE="+own), viaduct, append(args, more...)...)
	case koCached:
		env = append(env, "KOCACHE="+own)
		fallthrough
	case ko:
		platformFlag := "--platform=" + strings.Join(targets, ",")
		args := []string{"build", "-B", "--sbom=none", platformFlag, "--tags=" + p.version}
		return p.time(append(env, "KO_DOCKER_REPO="+repo), "ko", append(args, p.programs...)...)
	case goBuild:
		for _, target := range targets {
			arch := path.Base(target)
			ldflags := "-ldflags=-s -w -X main.version=" + p.stamp
			args := append([]string{"build", "-trimpath", ldflags, "-o", own + "/" + arch + "/"}, p.programs...)
			s := p.time(append(env, "GOARCH="+arch, "CGO_ENABLED=0"), "go", args...)
			total.seconds += s.seconds
			total.peakMB = max(total.peakMB, s.peakMB)
		}
	}
	return total
}

// scenario runs the tools in turn, each after its own change, so that none finds another's work in Go's cache.
func (p *peers) scenario(name string, change func()) {
	samples := map[tool][]sample{}
	for _, t := range tools {
		p.run(t) // catches up with the last scenario
	}
	for range repeats {
		for _, t := range tools {
			change()
			samples[t] = append(samples[t], p.run(t))
		}
	}
	results := map[tool]sample{}
	for t := range samples {
		results[t] = median(samples[t])
	}
	report(name, results)
}

func (p *peers) restamp() {
	p.edits++
	p.stamp = fmt.Sprintf("v1.%d.%d", p.edits, time.Now().Unix())
	p.version = p.stamp
}

// edit changes the code of the first program.
func (p *peers) edit() {
	const added = "\nvar Edit = "
	main := filepath.Join("vendor", p.programs[0], "main.go")
	original, _, _ := strings.Cut(string(Must(os.ReadFile(filepath.Join(p.dir, main)))), added)
	edit := fmt.Sprintf("\"%d\"\n\nfunc init() { _ = os.Getenv(Edit) }\n", time.Now().UnixNano())
	Write(p, p.dir, Files{main: original + added + edit})
}

func report(name string, results map[tool]sample) {
	fastest := min(results[ko].seconds, results[koCached].seconds)
	row(name, results[ko].String(), results[koCached].String(), results[goBuild].String(), results[ours].String(),
		fmt.Sprintf("%.2f", fastest/results[ours].seconds))
}

func peersHeader(title string) {
	header(title, "scenario", string(ko), string(koCached), string(goBuild), string(ours), "times faster than ko")
}

func BenchmarkWarm(b *testing.B) {
	p := newPeers(b)
	peersHeader("Six programs on three platforms: median seconds, peak memory, requests")
	p.scenario("nothing changed", func() {})
	p.scenario("one main.go edited", p.edit)
	p.scenario("a new version stamped into all", p.restamp)
	p.scenario("first push, 50 ms a request", func() {
		p.edits++
		p.prefix = fmt.Sprint("empty", p.edits)
		p.hook = delay
	})

	p.hook = nil
	size := func(t tool) (total int64) {
		p.run(t)
		for _, program := range p.programs {
			for _, target := range targets {
				ref := fmt.Sprintf("%s/%d/%s:%s", p.prefix, len(t), path.Base(program), p.version)
				layers := Must(p.registry.Image(ref, target).Manifest()).Layers
				total += layers[len(layers)-1].Size
			}
		}
		return total
	}
	koMB := float64(size(ko)) / 1e6
	ourMB := float64(size(ours)) / 1e6
	saved := 100 - 100*ourMB/koMB
	fmt.Printf("\nthe 18 programs' layers: ko %.1f MB, viaduct %.1f MB, %.1f%% smaller\n", koMB, ourMB, saved)
	help := repeat(func(int) sample { return p.time(nil, viaduct, "--help") })
	fmt.Printf("viaduct --help: %.0f ms\n", 1000*help.seconds)
}

//go:build integration

package benchmarks

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// goCache returns a store in the registry, behind a proxy of its own that adds 50 ms to each request.
func (b *bench) goCache() string {
	b.others = NewProxy(b, b.registry.Host)
	b.others.Set(delay)
	return "oci://" + b.others.Host + "/go-cache"
}

var movedBytes = regexp.MustCompile(`; (.*) fetched, (.*) sent`)

// moved returns what the last command has said of its Go cache.
func (b *bench) moved() (fetched, sent uint64) {
	m := movedBytes.FindStringSubmatch(b.output)
	if m == nil || strings.Contains(b.output, "Go cache") {
		b.Fatalf("the Go cache did not work:\n%s", b.output)
	}
	return Must(humanize.ParseBytes(m[1])), Must(humanize.ParseBytes(m[2]))
}

// freshRunner empties every cache.
func (p *peers) freshRunner() {
	Check(p, os.RemoveAll(p.caches))
	Check(p, os.MkdirAll(p.caches, 0o777))
	Run(p, "sync") // so that no run pays for the writes of the last
}

// tarball packs ko's Go cache as a CI's cache action would, and returns what restores it.
func (p *peers) tarball() (size int64, restore func() sample) {
	file := filepath.Join(p.TempDir(), "cache.tar.zst")
	Run(p, "tar", "--zstd", "-cf", file, "-C", p.caches, "ko-gocache")
	serve := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
	slowly := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { delay(0, w, r, serve) })
	server := httptest.NewServer(slowly)
	p.Cleanup(server.Close)
	return Must(os.Stat(file)).Size(), func() sample {
		return p.time(nil, "sh", "-c", `curl -sf "$0" | tar --zstd -xf - -C "$1"`, server.URL, p.caches)
	}
}

func BenchmarkFreshRunner(b *testing.B) {
	p := newPeers(b)
	p.cold = true
	shared := p.goCache()
	koCold := p.run(ko)
	tarballSize, restore := p.tarball()

	p.freshRunner()
	p.restamp()
	without := p.run(ours)
	p.freshRunner()
	p.restamp()
	writing := p.run(ours, "--go-cache-to", shared)
	_, firstUpload := p.moved()

	var theirs, mine, uploading []sample
	var fetched, sent uint64
	commit := func() {
		p.restamp()
		p.edit()
		p.freshRunner()
		settle() // as between a job's checkout and its build
	}
	for range repeats {
		commit()
		restoring := restore()
		s := p.run(ko)
		s.seconds += restoring.seconds
		theirs = append(theirs, s)

		commit()
		mine = append(mine, p.run(ours, "--go-cache-from", shared))

		commit()
		uploading = append(uploading, p.run(ours, "--go-cache-to", shared))
		fetched, sent = p.moved()
	}
	reusing := repeat(func(round int) sample {
		p.freshRunner()
		p.version = fmt.Sprintf("v2.%d.0", round)
		return p.run(ours, "--reuse")
	})

	header("A fresh runner, a new version and one main.go edited", "tool", "cost", "fetched", "sent", "times our time")
	line := func(name string, s sample, fetched, sent uint64) {
		ratio := fmt.Sprintf("%.2f", s.seconds/median(mine).seconds)
		row(name, s.String(), humanize.Bytes(fetched), humanize.Bytes(sent), ratio)
	}
	line("viaduct, goCache", median(mine), fetched, 0)
	line("viaduct, writing goCache too", median(uploading), fetched, sent)
	line("ko, cold (one run)", koCold, 0, 0)
	line("ko, Go's cache from a tarball", median(theirs), uint64(tarballSize), 0)
	line("viaduct, cold (one run)", without, 0, 0)
	line("viaduct, cold, writing goCache (one run)", writing, 0, firstUpload)
	line("viaduct, --reuse, with no edit and no new stamp", reusing, 0, 0)
}

// BenchmarkLargePacks moves ten times the workload's bytes. The linker drops the data, which no code uses.
func BenchmarkLargePacks(b *testing.B) {
	const packages, each = 1000, 8 << 20
	var data []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(data) < each; {
		data = fmt.Appendf(data, "%x;", random.Uint32N(1<<6)*2654435761)
	}
	g := newBench(b)
	files := Files{
		"go.mod":     "module example.com/large\n\ngo 1.24\n",
		"build.yaml": "platforms: linux/amd64\ncomponents: app\n",
		"data":       string(data),
	}
	var imports strings.Builder
	for i := range packages {
		files[fmt.Sprintf("p%d/p.go", i)] = "package p\n\nimport _ \"embed\"\n\n//go:embed data\nvar Data string\n"
		fmt.Fprintf(&imports, "import _ \"example.com/large/p%d\"\n", i)
	}
	files["cmd/app/main.go"] = "package main\n\n" + imports.String() + "\nfunc main() {}\n"
	Write(b, g.dir, files)
	for i := range packages {
		Check(b, os.Link(filepath.Join(g.dir, "data"), filepath.Join(g.dir, fmt.Sprintf("p%d/data", i))))
	}
	shared := "--go-cache-to=" + g.goCache()
	header("8 GB of compiled packages: one run", "run", "cost", "fetched", "sent")
	for _, name := range []string{"the first", "a fresh runner"} {
		cache := b.TempDir()
		s := g.time([]string{"VIADUCT_CACHE=" + cache}, viaduct, "build", shared)
		fetched, sent := g.moved()
		row(name, s.String(), humanize.Bytes(fetched), humanize.Bytes(sent))
		Check(b, os.RemoveAll(cache))
	}
}

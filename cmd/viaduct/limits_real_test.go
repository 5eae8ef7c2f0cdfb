//go:build integration

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// capped runs viaduct with 1 GiB of memory and a minute of CPU, and returns its messages. It must fail by itself.
func (p *project) capped(args ...string) string {
	p.t.Helper()
	const script = `ulimit -d 1048576; ulimit -t 60; exec viaduct "$@"`
	cmd := p.command("sh", append([]string{"-c", script, "sh"}, args...)...)
	out, _ := cmd.CombinedOutput() // the exit code tells
	if code := cmd.ProcessState.ExitCode(); code < 1 || code > 3 {
		p.t.Errorf("viaduct %s: %s", args[0], cmd.ProcessState)
	}
	Lacks(p.t, string(out), "goroutine ")
	return string(out)
}

func TestFilesPastTheirSize(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, command, limit string }{
		{"build.yaml", "plan", "4 MiB"},
		{"build.lock", "plan", "128 MiB"},
		{"store/latest-ci.txt", "marker show --store store", "128 MiB"},
		{"store/v1.0.0/release.json", "marker set green.txt v1.0.0 --store store", "128 MiB"},
		{"shard/shard.json", "publish shard", "128 MiB"},
		{".ko.yaml", "init --from-ko", "4 MiB"},
		{"pod.yaml", "audit --list pod.yaml", "256 MiB"},
		{"ignored", "audit --ignore ignored example.test/app", "4 MiB"},
		{"pod.yaml", "render --record record.json pod.yaml", "64 MiB"},
	} {
		p := newProject(t, "components: app")
		p.write(Files{c.file: "", "record.json": string(Must(os.ReadFile("../../testdata/schema1/release.json")))})
		if c.file == ".ko.yaml" {
			Check(t, os.Remove(p.path("build.yaml")))
		}
		Check(t, os.Truncate(p.path(c.file), 8<<30))
		Contains(t, p.capped(strings.Fields(c.command)...), path.Base(c.file), "larger than "+c.limit)
	}
}

func TestConfigsPastALimit(t *testing.T) {
	t.Parallel()
	aliases := "x0: &a0 [" + strings.Repeat("x,", 10) + "]\n"
	for i := range 12 {
		aliases += fmt.Sprintf("x%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for want, config := range map[string]string{
		"the limit is 2000":      "components: [" + strings.Repeat("a,", 2001) + "]",
		"more than 32 MiB":       aliases,
		"depth of 10000":         "components: " + strings.Repeat("[", 1<<20),
		"expands past 4 MiB":     "components: app\ntags: ['{{range 2000000000}}x{{end}}']",
		"more than 100000 files": "components: [{name: app, image: {files: [{src: many, dst: /many}]}}]",
	} {
		p := newProject(t, config)
		if strings.Contains(config, "many") {
			p.write(Files{"many/first": ""})
			for i := range 100_000 {
				Check(t, os.Symlink("first", p.path(fmt.Sprint("many/", i))))
			}
		}
		Contains(t, p.capped("plan"), want)
	}
}

// withHeaders returns an image whose top layer has n headers, and no content.
func withHeaders(n int, header func(i int) tar.Header) v1.Image {
	var layer bytes.Buffer
	zipper := Must(gzip.NewWriterLevel(&layer, gzip.BestSpeed))
	w := tar.NewWriter(zipper)
	for i := range n {
		Must(0, w.WriteHeader(new(header(i))))
	}
	Must(0, zipper.Close())
	return Must(mutate.AppendLayers(Shell("linux/amd64"), static.NewLayer(layer.Bytes(), types.DockerLayer)))
}

func TestImagesPastALimit(t *testing.T) {
	t.Parallel()
	registry := MemoryRegistry(t) // which takes any manifest
	shell := Shell("linux/amd64")
	deep, wide := Index(shell), Index()
	for range 5 {
		deep = mutate.AppendManifests(Index(), mutate.IndexAddendum{Add: deep})
	}
	for range 1001 {
		wide = Listing(wide, "linux/amd64", shell)
	}
	numbered := func(prefix string) func(int) tar.Header {
		return func(i int) tar.Header { return tar.Header{Name: fmt.Sprint(prefix, i)} }
	}
	annotations := map[string]string{"a": strings.Repeat("x", 5<<20)}
	labels := v1.Config{Labels: map[string]string{"a": strings.Repeat("x", 17<<20)}}
	for want, content := range map[string]remote.Taggable{
		"nest more than 4 deep":  deep,
		"more than 1000 entries": wide,
		"larger than 4 MiB":      mutate.Annotations(shell, annotations).(v1.Image),
		"limit of 16 MiB":        Must(mutate.Config(shell, labels)),
		"more than 500000 files": withHeaders(500_001, numbered("")),
		"48 MiB of file names":   withHeaders(60_000, numbered(strings.Repeat("x", 1000))),
		"expands past 2.0 GiB":   withHeaders(1, func(int) tar.Header { return tar.Header{Name: "a", Size: 3 << 30} }),
		"256 folders deep":       Shell("linux/amd64", Entry{Name: strings.Repeat("a/", 300) + "b"}),
		"loop of symlinks":       Shell("linux/amd64", Entry{Name: "a", Link: "a"}, Entry{Name: "a/b"}),
	} {
		Contains(t, emptyProject(t).capped("verify", registry.Push("app:"+Sum(want), content)), want)
	}
}

func TestEndlessTagsAreCutOff(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	registry.Push("app:1.0.0", Index(Shell("linux/amd64")))
	proxy := NewProxy(t, registry.Host)
	proxy.Set(On("/tags/list", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Link", "<"+r.URL.Path+`>; rel="next"`)
		fmt.Fprintf(w, `{"tags": [%s"x"]}`, strings.Repeat(`"x",`, 999))
	}))
	out := emptyProject(t).capped("audit", "--suggest", "--platform", "linux/arm64", proxy.Host+"/app:1.0.0")
	Contains(t, out, "more than 20000 tags")
}

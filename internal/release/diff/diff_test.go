package diff_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

// content is what one image of a made-up release holds.
type content struct {
	config manifest.Config
	files  []Entry
}

// side makes a release of some components on some architectures. edit may change what each image holds.
func side(t *testing.T, version string, components int, archs string, edit func(target string, c *content)) diff.Side {
	layout := registry.NewLayout(t.TempDir(), nil)
	release := &record.Release{Source: record.Source{Version: version}, Complete: true}
	for i := range components {
		component := record.Component{Name: fmt.Sprintf("c%02d", i)}
		for arch := range strings.FieldsSeq(archs) {
			c := content{files: []Entry{{Name: "etc/conf", Content: "a"}}}
			c.config.Annotations = map[string]string{specs.AnnotationVersion: version}
			c.config.Labels = map[string]string{"release": "r-" + strings.TrimPrefix(version, "v")}
			c.config.Created = time.Unix(int64(len(version)), 0)
			if edit != nil {
				edit(component.Name+" "+arch, &c)
			}
			img := Must(manifest.Image(manifest.Base{}, fixture.Linux(arch), c.config, Layer(c.files...)))
			pushed := Must(registry.Push(t.Context(), layout, img))
			component.Images = append(component.Images, staging.Describe(fixture.Linux(arch), pushed))
		}
		component.Digest = v1.Hash{Algorithm: "sha256", Hex: Sum(fmt.Sprint(component.Images))}
		release.Components = append(release.Components, component)
	}
	return diff.Side{Name: version, Release: release, Images: staging.InLayout(layout, nil).Images}
}

// text returns a report with one space between its columns.
func text(r diff.Report) string {
	var lines []string
	for line := range strings.Lines(r.Text(false)) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n") + "\n"
}

func compare(t *testing.T, from, to diff.Side) diff.Report {
	return diff.Compare(t.Context(), from, to, diff.Options{})
}

func TestTheVersionIsNoNews(t *testing.T) {
	from, to := side(t, "v1.9.0", 1, "amd64", nil), side(t, "v1.10.0", 1, "amd64", nil)
	from.Release.Files = []record.File{{Name: "notes-1.9.0.txt", SHA256: "a"}}
	to.Release.Files = []record.File{{Name: "notes-1.10.0.txt", SHA256: "a"}}
	report := compare(t, from, to)
	Equal(t, "differs", report.Differs, false)
	Contains(t, text(report), "Nothing differs but the version")
}

func TestAnyStateIsCompared(t *testing.T) {
	from, to := side(t, "v1", 1, "amd64", nil), side(t, "v2", 1, "amd64", nil)
	from.Yank = &record.Yank{}
	from.Release.Attached.Signatures = true
	to.Release.Complete = false
	Contains(t, text(compare(t, from, to)), "v1 (yanked)", "v2 (incomplete)", "release images' signatures removed")
}

func TestALargeReleaseFitsOneScreen(t *testing.T) {
	from := side(t, "v1.0.0", 18, "amd64 arm64 s390x ppc64le 386", nil)
	to := side(t, "v2.0.0", 19, "amd64 arm64 s390x ppc64le riscv64", func(target string, c *content) {
		c.config.User = "1000"
		c.files = append(c.files, Entry{Name: "own/" + target[:3], Content: strings.Repeat(target[:3], 50)})
		if strings.HasSuffix(target, "arm64") {
			c.config.Env = map[string]string{"ARM": "1"}
		}
		if strings.HasPrefix(target, "c03") {
			c.files[0].Mode = 0o600
		}
		if target == "c01 amd64" || target == "c02 s390x" {
			c.config.WorkingDir = "/w"
		}
	})
	report := compare(t, from, to)
	Contains(t, text(report),
		"component c18 added [5 platforms]\n",
		"platform linux/386 removed [18 components]\n",
		"setting user added: 1000\n",
		"setting env ARM added: 1 [linux/arm64]\n",
		"setting workdir added: /w [c01 linux/amd64, c02 linux/s390x]\n",
		"content and 14 more 1 changed, 13 added\n",
	)
	Contains(t, report.Text(true), "-rwxr-xr-x 0:0 → -rw------- 0:0  [c03]", "/own/c17")
	if n := strings.Count(text(report), "\n"); n > 24 {
		t.Errorf("it has %d lines:\n%s", n, text(report))
	}
}

func TestUnreadContentIsNotUnchanged(t *testing.T) {
	from, to := side(t, "v1.0.0", 1, "amd64", nil), side(t, "v2.0.0", 1, "amd64", nil)
	from.Images = side(t, "v3.0.0", 1, "amd64", nil).Images
	report := compare(t, from, to)
	Equal(t, "differs", report.Differs, true)
	Contains(t, text(report), "Not compared: the settings, modules and files of images. v1.0.0: ")
	Lacks(t, text(report), "Nothing differs")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	from.Release.Components[0].Images[0].Base = "static"
	Contains(t, text(diff.Compare(ended, from, to, diff.Options{})), "base static static → ", "Not compared")
}

func TestUsersTextStaysText(t *testing.T) {
	to := side(t, "v2.0.0", 1, "amd64", func(_ string, c *content) {
		c.config.Labels["note"] = "|<b>[x](y) @team\n::error::\x1b[2J\u202e"
		c.config.Env = map[string]string{"API_TOKEN": "hunter2"}
	})
	report := compare(t, side(t, "v1.0.0", 1, "amd64", nil), to)
	Contains(t, report.Text(false), `@team\n::error::\x1b[2J\u202e`, "env API_TOKEN")
	Contains(t, report.Markdown(false), `\|\<b\>\[x\](y) @<!---->team`)
	Lacks(t, fmt.Sprint(report), "hunter2")
}

func TestBasesFoldByTheirIndex(t *testing.T) {
	on := func(version string) diff.Side {
		s := side(t, version, 2, "amd64 arm64", nil)
		s.Release.Bases = map[string]v1.Hash{"example.test/base:1": {Algorithm: "sha256", Hex: Sum(version)}}
		for _, c := range s.Release.Components {
			for i, img := range c.Images {
				c.Images[i].Base = "example.test/base:1@sha256:" + Sum(version+img.Platform.Arch)
			}
		}
		return s
	}
	want := fmt.Sprintf("\nbase example.test/base:1 sha256:%.12s → sha256:%.12s\n", Sum("v1"), Sum("v2"))
	Contains(t, text(compare(t, on("v1"), on("v2"))), want)
}

func TestAConflictNamesItsCauses(t *testing.T) {
	files := func(content string) []record.File {
		return []record.File{
			{Name: "SHA256SUMS", Kind: record.KindChecksums, SHA256: Sum(content)},
			{Name: "tool", Kind: record.KindAsset, SHA256: Sum(content)},
			{Name: "tool.sha256", Kind: record.KindAsset, Checksum: true, SHA256: Sum(content)},
		}
	}
	earlier := side(t, "v1", 1, "amd64 arm64 s390x", nil).Release
	ours := side(t, "v1", 1, "amd64 arm64", func(_ string, c *content) { c.config.User = "1" }).Release
	earlier.Files = files("a")
	ours.Files = files("b")
	ours.Components[0].Images[0].Base = "scratch"
	lines := diff.OfRecords(t.Context(), earlier, ours)
	Equal(t, "by the records", strings.Join(lines, "\n"), `c00 linux/amd64: the base
c00 linux/arm64: its files or its config
c00 linux/s390x, which this build lacks
file tool`)
	Equal(t, "of one release", len(diff.OfRecords(t.Context(), ours, ours)), 0)
	Equal(t, "on a page", fmt.Sprint(diff.OfFiles(files("a"))), "[file tool]")
	Equal(t, "checksums alone", fmt.Sprint(diff.OfFiles(files("a")[:1])), "[file SHA256SUMS]")
}

package verify_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func (s served) check(t *testing.T, path string, wanted ...platforms.Platform) []verify.Report {
	return Must(s.inspector.Check(t.Context(), s.client, reference(s.Host+"/"+path), wanted))
}

func problems(report verify.Report) string {
	text := report.Problem
	for _, row := range report.Images {
		if !row.OK {
			text += row.Platform + ": " + row.Problem
		}
	}
	return text
}

func TestCheck(t *testing.T) {
	s := serve(t)
	amd, arm := Shell("linux/amd64"), Starting(Shell(linux), "sh")
	for name, test := range map[string]struct {
		content remote.Taggable
		want    string
	}{
		"sound":            {Index(amd, arm), ""},
		"a platform short": {amd, "linux/arm64: there is no image for it"},
		"no images":        {Index(), "it holds no image" + "linux/arm64: there is no image for it"},
		"foreign code": {
			Index(amd, Image(linux, foreign("bin/sh"))), "linux/arm64: its shell /bin/sh is amd64 ELF code",
		},
		"foreign code behind an init": {
			Index(Starting(Shell(linux, native("tini"), foreign("app")), "/tini", "--", "/app")),
			"linux/arm64: its entrypoint /tini leads to /app, which is amd64 ELF code",
		},
		"foreign code behind a script": {
			Index(Starting(Shell(linux, text("run", "#!/bin/sh\nexec /app\n"), foreign("app")), "/run")),
			"linux/arm64: its entrypoint /run leads to /app, which is amd64 ELF code",
		},
		"a script that picks by the machine": {
			Index(Starting(Shell(linux, text("run", "#!/bin/sh\nuname -m && /app\n"), foreign("app")), "/run")), "",
		},
		"a user that it lacks": {
			Index(Must(mutate.Config(arm, v1.Config{Entrypoint: []string{"sh"}, User: "app"}))),
			`linux/arm64: its user "app" is not in the image's /etc/passwd`,
		},
		"a fault in a platform not asked for": {
			Index(Starting(amd, "/app"), arm), "linux/amd64: its entrypoint /app is not in the image",
		},
	} {
		s.push(test.content)
		report := s.check(t, "app:1", platform(linux))[0]
		Equal(t, name, problems(report), test.want)
		Equal(t, name+": ok", report.OK, test.want == "")
	}

	s.push(Index(arm))
	row := s.check(t, "app:1")[0].Images[0]
	Equal(t, "what it starts", row.Entrypoint+": "+row.Code, "sh: arm64 ELF")
	Equal(t, "digest", row.Digest, Must(arm.Digest()))

	absent := s.check(t, "app:2")[0]
	Equal(t, "an absent tag", fmt.Sprint(absent.OK, ": ", absent.Problem), "false: there is no such image")
}

func TestCheckFailsOnALayerThatItCannotRead(t *testing.T) {
	s := serve(t)
	s.push(Must(mutate.AppendLayers(Shell(linux), static.NewLayer([]byte("no archive"), types.DockerLayer))))
	_, err := s.inspector.Check(t.Context(), s.client, reference(s.Host+"/app:1"), nil)
	Contains(t, finding(err), "failure: layer sha256:")
}

func TestCheckListsAttachments(t *testing.T) {
	s := serve(t)
	img := Shell(linux)
	index := Index(img)
	s.push(index)
	s.Push("app:"+registry.SignatureTag(Must(index.Digest())), Image(linux))
	sbom := mutate.ConfigMediaType(mutate.MediaType(Image(linux), types.OCIManifestSchema1), "application/spdx+json")
	s.Push("app:sbom", mutate.Subject(sbom, *Must(partial.Descriptor(img))).(v1.Image))

	report := s.check(t, "app:1")[0]
	Equal(t, "of the index", strings.Join(report.Attachments, " "), "application/vnd.dev.cosign.simplesigning.v1+json")
	Equal(t, "of the image", strings.Join(report.Images[0].Attachments, " "), "application/spdx+json")
}

func TestCheckFollowsAPayloadToItsComponents(t *testing.T) {
	s := serve(t)
	component := func(name string, index v1.ImageIndex) record.Component {
		s.Push(name+":1", index)
		return record.Component{Name: name, Repository: s.Host + "/" + name, Digest: Must(index.Digest())}
	}
	api := component("api", Index(Shell(linux)))
	agent := component("agent", Index(Shell("linux/amd64")))
	release := record.Release{Components: []record.Component{api, agent}}
	references, _ := release.PayloadFiles()
	s.push(Index(Image(linux, text(record.PayloadReferences, string(references)))))

	var got []string
	for _, report := range s.check(t, "app:1", platform(linux)) {
		got = append(got, report.Reference+" "+problems(report))
	}
	want := s.Host + "/app:1 \n" + api.Pinned() + " \n" + agent.Pinned() + " linux/arm64: there is no image for it"
	Equal(t, "reports", strings.Join(got, "\n"), want)
}

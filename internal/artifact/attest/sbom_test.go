package attest_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

type sbom struct {
	SerialNumber string
	Components   []struct{ Name, Version string }
}

func parse(made *attest.SBOM, err error) (doc sbom) {
	content := Must(Must(made, err).Encode(record.CycloneDX, attest.Signer{}))
	Must(0, json.Unmarshal(content, &doc))
	return doc
}

func binarySBOM(version, goVersion string) sbom {
	binary := record.File{SHA256: "a", Program: &record.Program{Path: "app"}}
	buildInfo := map[string]string{"a": "go\t" + goVersion + "\n"}
	return parse(attest.FileSBOM(record.Source{Version: version}, binary, buildInfo))
}

func TestSerialNumberFollowsTheContent(t *testing.T) {
	first := binarySBOM("v1", "go1.26.8").SerialNumber
	Equal(t, "it is a URN", regexp.MustCompile(`^urn:uuid:[0-9a-f-]{36}$`).MatchString(first), true)
	Equal(t, "that of the same content", binarySBOM("v1", "go1.26.8").SerialNumber, first)
	Equal(t, "other content has it too", binarySBOM("v2", "go1.26.8").SerialNumber == first, false)
}

func TestStdlibVersionHasNoExperiment(t *testing.T) {
	for _, goVersion := range []string{"go1.26.8", "go1.26.8-X:jsonv2", "go1.26.8 X:boringcrypto"} {
		Equal(t, goVersion, fmt.Sprint(binarySBOM("v1", goVersion).Components), "[{stdlib 1.26.8}]")
	}
}

func TestEachImageThatWasReadIsListedOnce(t *testing.T) {
	pin := v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("a", 64)}
	for _, c := range []struct{ base, key, want string }{
		{"Dockerfile", "index.docker.io/library/alpine:3", "index.docker.io/library/alpine:3 " + pin.String()},
		{"Dockerfile", "example.test/base@" + pin.String(), "example.test/base " + pin.String()},
		{"alpine:3@child", "index.docker.io/library/alpine:3", "alpine:3 child"},
		{"alpine:3@child", "index.docker.io/library/alpine@" + pin.String(), "alpine:3 child"},
		{"oci:bases:main@child", "oci:bases:main", "oci:bases:main child"},
	} {
		release := &record.Release{Bases: map[string]v1.Hash{c.key: pin}}
		doc := parse(attest.ImageSBOM(release, "app", record.Image{Base: c.base, Reads: []string{c.key}}, nil))
		Equal(t, c.key, fmt.Sprint(doc.Components), "[{"+c.want+"}]")
	}
}

func TestAnIndexListsTheProgramOfEachImage(t *testing.T) {
	release, c := &record.Release{}, record.Component{Name: "app"}
	var images []*attest.SBOM
	for _, arch := range []string{"amd64", "arm64"} {
		img := record.Image{Platform: platforms.Platform{OS: "linux", Arch: arch}}
		img.Programs = []record.Program{{Path: "/bin/tool", Digest: v1.Hash{Hex: Sum(arch)}}}
		c.Images = append(c.Images, img)
		images = append(images, Must(attest.ImageSBOM(release, c.Name, img, nil)))
	}
	joined := Must(attest.IndexSBOM(release.Source, c, images).Encode(record.CycloneDX, attest.Signer{}))
	Contains(t, string(joined), Sum("amd64"), Sum("arm64"))
}

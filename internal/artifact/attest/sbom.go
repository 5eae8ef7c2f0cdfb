// Package attest writes a release's SBOMs and provenance. Equal inputs give equal bytes.
package attest

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"github.com/package-url/packageurl-go"

	"github.com/viaduct-build/viaduct/internal/record"
)

// SBOMType is the media type of an SBOM.
const SBOMType = "application/vnd.cyclonedx+json"

// ImageSBOM lists an image's base, its programs and their modules. buildInfo holds each program's build info, by the
// program's digest. The SBOM does not name the registry, so it stays true after a promotion.
func ImageSBOM(release *record.Release, name string, img record.Image, buildInfo map[string]string) ([]byte, error) {
	source := release.Source
	b := newBOM(cdx.Component{
		Type:       cdx.ComponentTypeContainer,
		Name:       name,
		Version:    source.Version,
		Hashes:     sha256Of(img.Digest.Hex),
		PackageURL: imageURL(strings.ToLower(name), img.Digest.String(), img.Platform.Arch),
		Properties: &[]cdx.Property{{Name: "viaduct:platform", Value: img.Platform.String()}},
	})
	if reference, digest, pinned := strings.Cut(img.Base, "@"); pinned {
		b.add(rootRef, container("base", reference, digest, img.Platform.Arch))
	} else {
		*b.root.Properties = append(*b.root.Properties, cdx.Property{Name: "viaduct:base", Value: img.Base})
	}
	for _, key := range img.Reads { // a Dockerfile's bases, and the images that files or a toolchain came from
		digest, pinned := release.Bases[key]
		if pinned && !isBase(img, key) {
			reference, _, _ := strings.Cut(key, "@")
			b.add(rootRef, container("image:"+key, reference, digest.String(), img.Platform.Arch))
		}
	}
	for _, p := range img.Programs {
		program := programOf(source, p)
		program.BOMRef = "program:" + p.Path
		b.add(rootRef, program)
		if err := b.addModules(program.BOMRef, buildInfo[p.Digest.Hex]); err != nil {
			return nil, err
		}
	}
	return b.encode()
}

// isBase reports whether a key of the release's bases is the image's own base, which is spelt as in build.yaml.
func isBase(img record.Image, key string) bool {
	spelt, _, _ := strings.Cut(img.Base, "@")
	keyed, digest, _ := strings.Cut(key, "@")
	base, err := registry.ParseReference(spelt, "")
	if err != nil || base.Layout != "" {
		return spelt == keyed
	}
	base.Digest = digest
	return base.Canonical() == key
}

func container(ref, reference, digest, arch string) cdx.Component {
	short, _, _ := strings.Cut(path.Base(reference), ":")
	return cdx.Component{
		BOMRef:     ref,
		Type:       cdx.ComponentTypeContainer,
		Name:       reference,
		Version:    digest,
		Hashes:     sha256Of(strings.TrimPrefix(digest, "sha256:")),
		PackageURL: imageURL(short, digest, arch),
	}
}

// BinarySBOM lists the modules in a raw binary.
func BinarySBOM(source record.Source, p record.Program, buildInfo string) ([]byte, error) {
	b := newBOM(programOf(source, p))
	if err := b.addModules(rootRef, buildInfo); err != nil {
		return nil, err
	}
	return b.encode()
}

func programOf(source record.Source, p record.Program) cdx.Component {
	return cdx.Component{
		Type:    cdx.ComponentTypeApplication,
		Name:    path.Base(p.Path),
		Version: source.Version,
		Hashes:  sha256Of(p.Digest.Hex),
	}
}

func imageURL(name, digest, arch string) string {
	qualifiers := packageurl.Qualifiers{{Key: "arch", Value: arch}}
	return packageurl.NewPackageURL(packageurl.TypeOCI, "", name, digest, qualifiers, "").ToString()
}

func sha256Of(hex string) *[]cdx.Hash {
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: hex}}
}

const rootRef = "root"

type bom struct {
	root       cdx.Component
	components []cdx.Component
	needs      map[string][]string
}

func newBOM(root cdx.Component) *bom {
	root.BOMRef = rootRef
	return &bom{root: root, components: []cdx.Component{}, needs: map[string][]string{}}
}

func (b *bom) add(user string, c cdx.Component) {
	if !slices.Contains(b.needs[user], c.BOMRef) {
		b.needs[user] = append(b.needs[user], c.BOMRef)
	}
	if _, listed := b.needs[c.BOMRef]; !listed {
		b.components = append(b.components, c)
		b.needs[c.BOMRef] = []string{}
	}
}

func (b *bom) addModules(user, buildInfo string) error {
	if buildInfo == "" { // WebAssembly has none that can be read
		return nil
	}
	info, err := debug.ParseBuildInfo(buildInfo)
	if err != nil {
		return fmt.Errorf("reading a program's build info: %w", err)
	}
	// The parser drops the first line, which is the Go version.
	first, _, _ := strings.Cut(buildInfo, "\n")
	goVersion, _, _ := strings.Cut(strings.TrimPrefix(first, "go\t"), " ")
	goVersion, _, _ = strings.Cut(goVersion, "-X:") // experiments, which no scanner can match
	stdlib := &debug.Module{Path: "stdlib", Version: strings.TrimPrefix(goVersion, "go")}
	for _, m := range append([]*debug.Module{stdlib, &info.Main}, info.Deps...) {
		if m.Replace != nil && m.Replace.Version != "" && m.Replace.Version != "(devel)" {
			m = m.Replace
		}
		if m.Path == "" {
			continue
		}
		version := strings.TrimPrefix(m.Version, "(devel)")
		namespace, name := path.Split(m.Path)
		namespace = strings.TrimSuffix(namespace, "/")
		purl := packageurl.NewPackageURL(packageurl.TypeGolang, namespace, name, version, nil, "").ToString()
		c := cdx.Component{
			BOMRef:     purl,
			Type:       cdx.ComponentTypeLibrary,
			Name:       m.Path,
			Version:    version,
			PackageURL: purl,
		}
		if m.Replace != nil {
			c.Properties = &[]cdx.Property{{Name: "viaduct:replaced-by", Value: m.Replace.Path}}
		} else if m.Sum != "" { // CycloneDX has no algorithm for go.sum's hash of a file tree
			c.Properties = &[]cdx.Property{{Name: "viaduct:go.sum", Value: m.Sum}}
		}
		b.add(user, c)
	}
	return nil
}

// encode writes the document without a timestamp, and derives its serial number from its content. Every run therefore
// gives the same bytes.
func (b *bom) encode() ([]byte, error) {
	doc := cdx.NewBOM()
	tools := []cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "viaduct"}}
	doc.Metadata = &cdx.Metadata{Component: &b.root, Tools: &cdx.ToolsChoice{Components: &tools}}
	doc.Components = &b.components
	doc.Dependencies = &[]cdx.Dependency{}
	for ref, needs := range b.needs {
		if len(needs) > 0 {
			*doc.Dependencies = append(*doc.Dependencies, cdx.Dependency{Ref: ref, Dependencies: &needs})
		}
	}
	slices.SortFunc(*doc.Dependencies, func(a, b cdx.Dependency) int { return cmp.Compare(a.Ref, b.Ref) })
	unnumbered, err := encode(doc)
	if err != nil {
		return nil, err
	}
	doc.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, unnumbered).URN()
	return encode(doc)
}

func encode(doc *cdx.BOM) ([]byte, error) {
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetEscapeHTML(false).EncodeVersion(doc, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

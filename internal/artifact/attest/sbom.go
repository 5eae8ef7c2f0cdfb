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
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/registry"

	cdx "github.com/CycloneDX/cyclonedx-go"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/uuid"
	"github.com/package-url/packageurl-go"

	"github.com/viaduct-build/viaduct/internal/record"
)

// ImageSBOM lists an image's base, its programs and their modules. buildInfo holds each program's build info, by the
// program's digest. The SBOM does not name the registry, so it stays true after a promotion.
func ImageSBOM(release *record.Release, name string, img record.Image, buildInfo map[string]string) (*SBOM, error) {
	source := release.Source
	b := newBOM(source, cdx.Component{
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
		if err := b.addProgram(source, record.HeldProgram{Path: p.Path, Digest: p.Digest}, buildInfo); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// IndexSBOM joins the SBOMs of an index's images.
func IndexSBOM(source record.Source, c record.Component, images []*SBOM) *SBOM {
	b := newBOM(source, cdx.Component{
		Type:    cdx.ComponentTypeContainer,
		Name:    c.Name,
		Version: source.Version,
		Hashes:  sha256Of(c.Digest.Hex),
	})
	for i, img := range images {
		// Every image has a root, a base and the same programs' paths. Modules are shared.
		own := func(ref string) string {
			if strings.HasPrefix(ref, "pkg:") {
				return ref
			}
			return c.Images[i].Platform.String() + " " + ref
		}
		byRef := map[string]cdx.Component{rootRef: img.root}
		for _, component := range img.components {
			byRef[component.BOMRef] = component
		}
		var add func(user, ref string)
		add = func(user, ref string) {
			component := byRef[ref]
			component.BOMRef = own(ref)
			b.add(user, component)
			for _, needed := range img.needs[ref] {
				add(component.BOMRef, needed)
			}
		}
		add(rootRef, rootRef)
	}
	return b
}

func (b *SBOM) addProgram(source record.Source, p record.HeldProgram, buildInfo map[string]string) error {
	program := programOf(source, p)
	program.BOMRef = "program:" + p.Path
	b.add(rootRef, program)
	return b.addModules(program.BOMRef, buildInfo[p.Digest.Hex])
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

// FileSBOM lists the modules in a raw binary, or the programs of a bundle or a package and their modules.
func FileSBOM(source record.Source, f record.File, buildInfo map[string]string) (*SBOM, error) {
	if p := f.Program; p != nil {
		b := newBOM(source, programOf(source, record.HeldProgram{Path: p.Path, Digest: p.Digest}))
		return b, b.addModules(rootRef, buildInfo[f.SHA256])
	}
	b := newBOM(source, programOf(source, record.HeldProgram{Path: f.Name, Digest: v1.Hash{Hex: f.SHA256}}))
	for _, p := range f.Contents.Programs {
		if err := b.addProgram(source, p, buildInfo); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func programOf(source record.Source, p record.HeldProgram) cdx.Component {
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

// SBOM is a list of components, and of what each needs, that can be written in any format.
type SBOM struct {
	date       time.Time
	root       cdx.Component
	components []cdx.Component
	needs      map[string][]string
}

func newBOM(source record.Source, root cdx.Component) *SBOM {
	root.BOMRef = rootRef
	return &SBOM{date: source.CommitTime, root: root, components: []cdx.Component{}, needs: map[string][]string{}}
}

func (b *SBOM) add(user string, c cdx.Component) {
	if !slices.Contains(b.needs[user], c.BOMRef) {
		b.needs[user] = append(b.needs[user], c.BOMRef)
	}
	if _, listed := b.needs[c.BOMRef]; !listed {
		b.components = append(b.components, c)
		b.needs[c.BOMRef] = []string{}
	}
}

func (b *SBOM) addModules(user, buildInfo string) error {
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

// cycloneDX writes the document without a timestamp, and derives its serial number from its content. Every run
// therefore gives the same bytes.
func (b *SBOM) cycloneDX(signer Signer) ([]byte, error) {
	doc := cdx.NewBOM()
	tools := []cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "viaduct"}}
	doc.Metadata = &cdx.Metadata{Component: &b.root, Tools: &cdx.ToolsChoice{Components: &tools}}
	if signer != (Signer{}) {
		doc.Metadata.Properties = &[]cdx.Property{{Name: signer.Key, Value: signer.ID}}
	}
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

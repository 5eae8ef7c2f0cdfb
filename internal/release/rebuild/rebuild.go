// Package rebuild compares a release with a second build of its commit.
package rebuild

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// Place is that of every finding of a comparison.
const Place = "rebuild"

const recompressed = check.Note("it is the same uncompressed, but the Viaduct that released it compressed it otherwise")

// Comparison holds a release, and the site of its second build.
type Comparison struct {
	original          *record.Release
	released, rebuilt staging.Site
	via               *cache.Cache
	adopted           map[string]bool // the hashes that AdoptRecompressed took from the release
}

// NewComparison returns a Comparison. It reads from the release's site only what has another digest.
func NewComparison(original *record.Release, released, rebuilt staging.Site, via *cache.Cache) *Comparison {
	return &Comparison{original: original, released: released, rebuilt: rebuilt, via: via, adopted: map[string]bool{}}
}

// part is something of a release that has a hash.
type part struct {
	check.Item
	hash    string
	subject record.Subject // unless it is a file
	image   record.Image   // if it is one
	file    record.File
}

func (p part) isFile() bool { return p.file.Name != "" }

func item(kind, name string) check.Item { return check.Item{Place: Place, Kind: kind, Name: name} }

func manifestPart(kind, name string, subject record.Subject) part {
	return part{Item: item(kind, name), hash: subject.Digest.Hex, subject: subject}
}

func imagePart(c record.Component, img record.Image) part {
	subject := record.Subject{Repository: c.Repository, Digest: img.Digest}
	p := manifestPart("image", c.Name+" "+img.Platform.String(), subject)
	p.image = img
	return p
}

func filePart(f record.File) part { return part{Item: item("file", f.Name), hash: f.SHA256, file: f} }

// partsOf lists all that two builds of a release must agree on.
func partsOf(release *record.Release) []part {
	parts := manifestsOf(release, release.Indexes())
	for _, there := range release.InExtraRegistries() {
		for _, p := range manifestsOf(there, there.Indexes()[len(there.Components):]) { // components are the same there
			p.Name += " for " + there.Registry
			parts = append(parts, p)
		}
	}
	for _, f := range release.Files {
		switch {
		case f.IsContent():
			parts = append(parts, filePart(f))
		case f.Input != "":
			p := filePart(f)
			p.Item = item("go.after", fmt.Sprintf("%s %s %.7s", f.Component, f.Platform, f.Input))
			parts = append(parts, p)
		}
	}
	return parts
}

func manifestsOf(release *record.Release, indexes []record.Component) (parts []part) {
	for _, c := range indexes {
		parts = append(parts, manifestPart("index", c.Name, c.Subjects()[0]))
		for _, img := range c.Images {
			parts = append(parts, imagePart(c, img))
		}
	}
	for _, a := range release.Artifacts {
		parts = append(parts, manifestPart(a.Kind, a.Name, record.Subject{Repository: a.Repository, Digest: a.Digest}))
	}
	return parts
}

func find(parts []part, wanted check.Item) (part, bool) {
	i := slices.IndexFunc(parts, func(p part) bool { return p.Item == wanted })
	if i < 0 {
		return part{}, false
	}
	return parts[i], true
}

// Checks compares each part that either build has.
func (c *Comparison) Checks(rebuilt *record.Release) (checks []check.Check) {
	released, made := partsOf(c.original), partsOf(rebuilt)
	for _, was := range released {
		now, found := find(made, was.Item)
		if !found {
			checks = append(checks, check.Known(was.Item, verify.Mismatchf("the commit does not make it")))
			continue
		}
		compare := func(ctx context.Context) error { return c.compare(ctx, was, now) }
		if was.file.IsChecksum() {
			compare = func(ctx context.Context) error { return c.compareChecksums(ctx, was, now, released, made) }
		}
		checks = append(checks, check.Check{Item: was.Item, Run: compare})
	}
	for _, now := range made {
		if _, found := find(released, now.Item); !found {
			lacking := verify.Mismatchf("the commit makes it, and the release lacks it")
			checks = append(checks, check.Known(now.Item, lacking))
		}
	}
	return checks
}

func (c *Comparison) compare(ctx context.Context, was, now part) error {
	if c.adopted[now.hash] && was.hash == now.hash {
		return recompressed
	}
	if was.hash == now.hash && was.file.Input != "" {
		return check.Note("only its command's input was compared, and is the same; the command was not run again")
	}
	if was.hash == now.hash {
		return nil
	}
	same, err := c.sameUncompressed(ctx, was, now)
	if err != nil {
		return fmt.Errorf("%w; reading the two: %w", differs(was, now), err)
	}
	if same {
		return recompressed
	}
	return differs(was, now)
}

// compareChecksums lets checksums differ where a file that they cover is only compressed otherwise. The checks of the
// release itself have compared them with its files.
func (c *Comparison) compareChecksums(ctx context.Context, was, now part, released, made []part) error {
	if was.hash == now.hash {
		return nil
	}
	isExplained := false
	for _, p := range released {
		isCovered := !was.file.Checksum || p.file.Name+record.ChecksumSuffix == was.file.Name
		other, found := find(made, p.Item)
		if !p.isFile() || !p.file.IsListed() || !isCovered || found && p.hash == other.hash {
			continue
		}
		if !found || check.Judge(p.Item, c.compare(ctx, p, other)).Result != check.Noted {
			return differs(was, now)
		}
		isExplained = true
	}
	if !isExplained {
		return differs(was, now)
	}
	return check.Note("it holds the hash of a file that was compressed otherwise")
}

func differs(was, now part) error {
	text := fmt.Sprintf("the release has %.12s, and the commit makes %.12s", was.hash, now.hash)
	if cause := causeIn(was.image, now.image); cause != "" {
		text += ": " + cause
	}
	return verify.Mismatchf("%s", text)
}

// causeIn says which programs of two images differ, and where the release had them from.
func causeIn(was, now record.Image) string {
	var causes []string
	for _, p := range was.Programs {
		isSame := func(other record.Program) bool { return other.Path == p.Path && other.Digest == p.Digest }
		switch {
		case slices.ContainsFunc(now.Programs, isSame):
		case p.Reused:
			causes = append(causes, p.Path+" differs, and was reused from an earlier release")
		case len(p.Packs) > 0:
			causes = append(causes, p.Path+" differs, and was linked from goCache's packs")
		default:
			causes = append(causes, p.Path+" differs")
		}
	}
	if len(causes) == 0 && len(was.Programs) > 0 {
		return "its programs are the same, so its base, files or settings differ"
	}
	return strings.Join(causes, "; ")
}

// AdoptRecompressed replaces each built image and file with the release's, where the two differ only in how they are
// compressed. What is then assembled names the same digests as the release does, and so can be compared exactly.
func (c *Comparison) AdoptRecompressed(ctx context.Context, built []record.Built) error {
	released := partsOf(c.original)
	for _, b := range built {
		for i, f := range b.Files {
			if was, ok := c.recompressedAs(ctx, released, filePart(f)); ok {
				b.Files[i].SHA256 = was.file.SHA256
				b.Files[i].Size = was.file.Size
			}
		}
		if b.Image == nil {
			continue
		}
		was, ok := c.recompressedAs(ctx, released, imagePart(record.Component{Name: b.Component}, *b.Image))
		if !ok {
			continue
		}
		if err := c.rebuilt.Images.Copy(ctx, c.released.Images, was.subject, was.subject.Repository); err != nil {
			return err
		}
		b.Image.Digest = was.image.Digest
		b.Image.Size = was.image.Size
		b.Image.Bytes = was.image.Bytes
	}
	return nil
}

func (c *Comparison) recompressedAs(ctx context.Context, released []part, now part) (part, bool) {
	was, found := find(released, now.Item)
	if !found || was.hash == now.hash {
		return part{}, false
	}
	same, _ := c.sameUncompressed(ctx, was, now) // the part's own check meets the error again, and reports it
	if same {
		c.adopted[was.hash] = true
	}
	return was, same
}

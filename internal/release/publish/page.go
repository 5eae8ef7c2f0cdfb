package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// openPage returns a release's page on a forge, which gets the files by way of the cache.
func openPage(d record.Destination, a Access) (Destination, error) {
	if d.Page == nil {
		return nil, errors.New("the record does not describe the page")
	}
	options := forge.Options{Policy: a.Policy, Insecure: a.Insecure, Environ: a.Environ}
	noToken := forge.ErrNoToken
	isOwn, variable := forge.IsOwn(*d.Page, a.Environ) // whoever wrote the record chose the host
	if !a.FromRecord || strings.EqualFold(a.Own.Forge, d.Page.Repository) || isOwn {
		options.Token = forge.TokenFor(d.Page.Kind, a.Environ)
	} else {
		cure := "run this beside a build.yaml that names that forge, or set " + variable + " to its host"
		noToken = fmt.Errorf("only the record names %s, so it gets no token; %s", d.Page.Repository, cure)
	}
	client, err := forge.New(*d.Page, options)
	return &page{client: client, noToken: noToken, wanted: *d.Page, via: a.Cache, options: a.Options}, err
}

type page struct {
	client  *forge.Client
	noToken error // why the client has no token, if it has none
	wanted  record.Page
	via     *cache.Cache
	options Options

	// theirs holds the names of attestations that an earlier run has put on the public page. They stay, since signing
	// again never gives the same bytes.
	theirs map[string]bool
	opened *forge.Release
	notes  string
}

// public returns the page and its assets, or nil while consumers can see none.
func (d *page) public(ctx context.Context) (*forge.Release, forge.Assets, error) {
	found, err := d.client.Find(ctx)
	if err != nil || found == nil || found.Draft {
		return nil, nil, err
	}
	assets, err := d.client.Assets(ctx, found)
	return found, assets, err
}

// probe also runs decide, since a missing git tag is a common mistake, and can be seen before the build.
func (d *page) probe(ctx context.Context, p Probe) error {
	if !d.client.HasToken() {
		return p.judge(ctx, d.noToken)
	}
	if p.Writes {
		if err := p.judge(ctx, d.client.CheckWrite(ctx)); err != nil {
			return err
		}
	}
	if p.Refused != nil || p.OnlyLogins { // a dry run goes on to print its decisions
		return nil
	}
	if err := firstConflict(d.decide(ctx, sketched(p.Spec))); err != nil || !p.Writes {
		return err
	}
	return d.client.NoteLeftovers(ctx)
}

func (d *page) decide(ctx context.Context, p proposal) ([]Move, error) {
	m := Move{Kind: "page", Name: d.wanted.Address(), Outcome: Create, isDraft: d.wanted.Draft}
	if !d.client.HasToken() { // the probe has said so
		m.Reason = "nothing about it can be checked without a token"
		return []Move{m}, nil
	}
	files := p.PageFiles()
	if err := cmp.Or(d.checkFit(files), d.client.CheckTag(ctx, p.Commit)); err != nil {
		return []Move{m.refused(err)}, ctx.Err()
	}
	found, assets, err := d.public(ctx)
	if err != nil || found == nil {
		return []Move{m}, err
	}
	m.isDraft = false
	m.Now = p.Version
	m.Outcome = Keep
	m.Reason = "it is public, and gets any file that it lacks"
	isMissing := func(f record.File) bool { return len(soundCopies(assets, f)) == 0 }
	if i := slices.IndexFunc(files, isMissing); i >= 0 && found.Immutable {
		return []Move{m.refused(d.immutable(files[i]))}, nil
	}
	if !p.isBuilt() {
		m.Reason += ", " + ifSameContent
		return []Move{m}, nil
	}
	differing, err := d.differing(ctx, assets, files)
	if err != nil {
		return nil, err
	}
	if err := d.settle(found, differing); err != nil {
		m = m.refused(err)
	}
	return []Move{m}, nil
}

func (d *page) checkFit(files []record.File) error {
	if len(files) > forge.MostFiles {
		return fmt.Errorf("a release page takes at most %d files, and this release has %d", forge.MostFiles, len(files))
	}
	if i := slices.IndexFunc(files, func(f record.File) bool { return f.Size > forge.LargestFile }); i >= 0 {
		return fmt.Errorf("%s is too large for a release page, which takes files under 2 GiB", files[i].Name)
	}
	for _, f := range files {
		if err := forge.CheckFile(d.wanted, f); err != nil {
			return err
		}
	}
	return nil
}

func soundCopies(assets forge.Assets, f record.File) forge.Assets {
	return slices.DeleteFunc(assets.For(f), forge.Asset.IsBroken)
}

func (d *page) immutable(f record.File) error {
	const cure = "no file can be added to such a page, so release another version, and let Viaduct make its page"
	name := f.PageName
	return fmt.Errorf("%s is immutable, and lacks this build's %s\n  %s", d.wanted.Address(), name, cure)
}

// settle decides about the files that a public page has with other content. It returns an error if they are a conflict.
func (d *page) settle(found *forge.Release, differing []record.File) error {
	d.theirs = map[string]bool{}
	isContent := func(f record.File) bool { return !f.Attestation }
	i := slices.IndexFunc(differing, isContent)
	switch {
	case i < 0:
		for _, f := range differing {
			d.theirs[f.Name] = true
		}
	case found.Immutable:
		return d.immutable(differing[i])
	case !d.options.Force:
		return &otherContent{holder: d.wanted.Address() + " is public", differences: diff.OfFiles(differing)}
	}
	return nil
}

// differing returns the files for which a public page has other content.
func (d *page) differing(
	ctx context.Context, assets forge.Assets, files []record.File,
) (differing []record.File, err error) {
	for _, f := range files {
		for _, a := range assets.For(f) {
			isContent := a.LacksOnlyAddress() && !f.Attestation
			if a.IsBroken() && !isContent {
				continue
			}
			same, err := d.client.Holds(ctx, a, f)
			if err != nil {
				return nil, err
			}
			if !same {
				differing = append(differing, f)
			}
		}
	}
	return differing, nil
}

// verify goes by names, sizes and the hashes that the forge tells, and downloads nothing.
func (d *page) verify(ctx context.Context, release *record.Release, _ gate.Depth) error {
	found, assets, err := d.public(ctx)
	switch {
	case err != nil:
		return err
	case found == nil && d.wanted.Draft:
		return errors.New("it was left as a draft")
	case found == nil:
		return verify.Mismatchf("the page is gone, or is a draft again")
	}
	for _, f := range release.PageFiles() {
		if !assets.SeemToHold(f) {
			return verify.Mismatchf("the file %s is missing, or is another", f.PageName)
		}
	}
	return nil
}

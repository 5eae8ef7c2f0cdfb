package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// openPage returns a release's page on a forge, which gets the files by way of the cache.
func openPage(d record.Destination, a Access) (Destination, error) {
	if d.Page == nil {
		return nil, errors.New("the record does not describe the page")
	}
	options := forge.Options{Policy: a.Policy, Insecure: a.Insecure}
	noToken := forge.ErrNoToken
	if !a.FromRecord || strings.EqualFold(a.Own.Forge, d.Page.Repository) || isOwnForge(*d.Page, a.Environ) {
		options.Token = forge.TokenFor(d.Page.Kind, a.Environ)
	} else {
		const cure = "run this beside a build.yaml that names that forge, or set GITHUB_SERVER_URL to its host"
		noToken = fmt.Errorf("only the record names %s, so it gets no token; %s", d.Page.Repository, cure)
	}
	client, err := forge.New(*d.Page, options)
	return &page{client: client, noToken: noToken, wanted: *d.Page, via: a.Cache, options: a.Options}, err
}

// isOwnForge reports whether a reader's token is meant for a page's host. Whoever wrote the record chose that host.
func isOwnForge(page record.Page, environ []string) bool {
	u, err := url.Parse(page.Repository)
	own := process.Getenv(environ, "GITHUB_SERVER_URL")
	if own == "" && page.Kind == forge.KindGitHub {
		own = "https://github.com"
	}
	return err == nil && strings.TrimRight(own, "/") == u.Scheme+"://"+u.Host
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
	return firstConflict(d.decide(ctx, sketched(p.Spec)))
}

func (d *page) decide(ctx context.Context, p proposal) ([]Move, error) {
	m := Move{Kind: "page", Name: d.wanted.Address(), Outcome: Create, isDraft: d.wanted.Draft}
	if !d.client.HasToken() { // the probe has said so
		m.Reason = "nothing about it can be checked without a token"
		return []Move{m}, nil
	}
	files := p.PageFiles()
	if err := cmp.Or(checkFit(files), d.client.CheckTag(ctx, p.Commit)); err != nil {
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

func checkFit(files []record.File) error {
	if len(files) > forge.MostFiles {
		return fmt.Errorf("a release page takes at most %d files, and this release has %d", forge.MostFiles, len(files))
	}
	if i := slices.IndexFunc(files, func(f record.File) bool { return f.Size > forge.LargestFile }); i >= 0 {
		return fmt.Errorf("%s is too large for a release page, which takes files under 2 GiB", files[i].Name)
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
		for _, a := range soundCopies(assets, f) {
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

// stage fills a draft. On a page that is public already, a file would be seen at once, so that waits for its phase.
func (d *page) stage(ctx context.Context, passed gate.Passed) error {
	notes, err := passed.Site().Files(passed.Source()).Tree(ctx, d.wanted.Notes)
	if err != nil {
		return err
	}
	d.notes, err = render.Notes(notes, passed.Release(), d.wanted)
	if err != nil {
		return fmt.Errorf("the notes: %w", err)
	}
	d.opened, err = d.client.Open(ctx, d.notes)
	if err != nil {
		return fmt.Errorf("opening %s: %w", d.wanted.Address(), err)
	}
	if !d.opened.Draft {
		return nil
	}
	if _, err := d.fill(ctx, passed); err != nil {
		return err
	}
	return d.client.MarkPrerelease(ctx, d.opened)
}

// fill uploads one file after another, as GitHub asks, and a thing before whatever names it.
func (d *page) fill(ctx context.Context, passed gate.Passed) (changed bool, err error) {
	assets, err := d.client.Assets(ctx, d.opened)
	if err != nil {
		return false, err
	}
	files := slices.DeleteFunc(passed.Release().PageFiles(), func(f record.File) bool { return d.theirs[f.Name] })
	slices.SortStableFunc(files, func(a, b record.File) int { return uploadRank(a) - uploadRank(b) })
	from := passed.Site().Files(passed.Source())
	for _, f := range files {
		open := func() (io.ReadCloser, error) {
			open, err := from.Open(ctx, f, d.via)
			if err != nil {
				return nil, err
			}
			return open()
		}
		uploaded, err := d.client.Put(ctx, d.opened, assets, f, open)
		if err != nil {
			return false, err
		}
		if uploaded {
			changed = true
			d.options.Log.Info("uploaded %s", f.PageName)
		}
	}
	if changed {
		d.warnOfStrays(assets, passed.Release())
	}
	return changed, nil
}

// warnOfStrays warns of files on the page that the release lacks. It deletes none, since a person may have put them
// there.
func (d *page) warnOfStrays(assets forge.Assets, release *record.Release) {
	ours := map[string]bool{}
	for _, f := range release.PageFiles() {
		ours[f.PageName] = true
	}
	for _, a := range assets {
		if !ours[a.Name] {
			d.options.Log.Warn("%s has the file %q, which is no part of this release", d.wanted.Address(), a.Name)
		}
	}
}

func uploadRank(f record.File) int {
	if f.CoversAll() {
		return int(committed)
	}
	return int(phaseOf(f))
}

func (d *page) name(ctx context.Context, passed gate.Passed, now phase) error {
	log, address := d.options.Log, d.wanted.Address()
	switch {
	case now != thePage:
		return nil
	case !d.opened.Draft:
		return d.updatePublic(ctx, passed)
	case d.wanted.Draft:
		log.Warn("left %s as a draft, so no moving tag or marker has moved\n"+
			`  publish the page, and then run this command again, or "viaduct publish --version %s"`,
			address, passed.Source().Version)
		return d.client.Restore(ctx, d.opened)
	}
	// What a person or a twin run has done to the draft since would be there for good.
	if _, err := d.fill(ctx, passed); err != nil {
		return err
	}
	if err := d.client.Restore(ctx, d.opened); err != nil {
		return err
	}
	displaced, err := d.client.Publish(ctx, d.opened)
	if err != nil {
		return fmt.Errorf("publishing %s: %w", address, err)
	}
	log.Info("published %s", address)
	if displaced != "" {
		log.Warn("the forge now calls %s its latest, though %s is higher: it goes by date", d.wanted.Tag, displaced)
	}
	return nil
}

// updatePublic brings a page that is public already up to date.
func (d *page) updatePublic(ctx context.Context, passed gate.Passed) error {
	changed, err := d.fill(ctx, passed)
	if err != nil {
		return err
	}
	if err := d.client.Restore(ctx, d.opened); err != nil {
		return err
	}
	// An ordinary rerun keeps the notes, since it may see less of git's history than the first run did.
	if d.options.Force || d.wanted.ListImages && forge.ListsOtherImages(d.opened.Body, d.notes) {
		if err := d.client.ReplaceNotes(ctx, d.opened, d.notes); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return d.client.MarkPrerelease(ctx, d.opened)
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

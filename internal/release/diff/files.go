package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
)

// filesOf returns the files that users download. A checksum only repeats what another file's change says.
func filesOf(r *record.Release) map[string]record.File {
	files := map[string]record.File{}
	for _, f := range r.Files {
		switch chart := chartOf(r, f); {
		case !f.IsListed():
		case chart != "": // its version need not be the release's
			files["chart "+chart] = f
		default:
			files[f.Name] = f
		}
	}
	return files
}

// fileJobs returns a job for each file that differs.
func (c *comparison) fileJobs() (jobs []job) {
	from, to := filesOf(c.from.Release), filesOf(c.to.Release)
	jobs = append(jobs, c.bareArtifacts(from, to))
	from, to = withPairedNames(c.from.Release, from, to), withPairedNames(c.to.Release, to, from)
	for _, name := range keysOf(from, to) {
		was, inFrom := from[name]
		now, inTo := to[name]
		switch {
		case inFrom && inTo && was.SHA256 != now.SHA256:
			jobs = append(jobs, func(ctx context.Context) findings { return c.compareFiles(ctx, name, was, now) })
		case inFrom != inTo && cmp.Or(now.Kind, was.Kind) != record.KindChart:
			change := fileChange(name, was, now)
			change.Action = actionOf(inFrom, inTo)
			jobs = append(jobs, known([]Change{change}))
		}
	}
	return jobs
}

// bareArtifacts reports the artifacts that differ, and that have no file to look into.
func (c *comparison) bareArtifacts(from, to map[string]record.File) job {
	var found findings
	for _, now := range c.to.Release.Artifacts {
		was, shared := artifactLike(c.from.Release, now)
		key := now.Kind + " " + now.Name
		if !shared || was.Digest == now.Digest || from[key].Name != "" && to[key].Name != "" {
			continue
		}
		found.changes = append(found.changes, Change{Kind: Kind(now.Kind), Name: now.Name, Action: Changed})
		gap := Gap{What: "the inside of artifacts", Why: "the release has no file of them"}
		gap.Where = []Place{{File: now.Name}}
		found.gaps = append(found.gaps, gap)
	}
	return func(context.Context) findings { return found }
}

func placeOf(f record.File) Place {
	return Place{Component: f.Component, Platform: platformName(f.Platform), File: f.Name}
}

func fileChange(name string, was, now record.File) Change {
	f := now
	if now.Name == "" {
		f = was
	}
	place := placeOf(f)
	place.FromSize = was.Size
	place.ToSize = now.Size
	change := Change{Kind: File, Name: name, Action: Changed, Where: []Place{place}}
	if chart, isChart := strings.CutPrefix(name, "chart "); isChart && f.Kind == record.KindChart {
		change.Kind = Chart
		change.Name = chart
	}
	if place.Platform != "" {
		change.group = string(f.Kind) + " " + f.Component
	}
	if f.Program != nil {
		change.group += " " + strings.TrimSuffix(path.Base(f.Program.Path), ".exe")
	}
	return change
}

func (c *comparison) compareFiles(ctx context.Context, name string, was, now record.File) findings {
	change := fileChange(name, was, now)
	switch now.Kind {
	case record.KindBinary, record.KindBundle, record.KindChart, record.KindRendered:
	case record.KindArchive:
		return c.compareArchives(change, now)
	default:
		return findings{changes: []Change{change}}
	}
	oldFiles, fromErr := c.listFile(ctx, c.from, was)
	newFiles, toErr := c.listFile(ctx, c.to, now)
	if err := cmp.Or(fromErr, toErr); err != nil {
		gap := Gap{What: "the inside of each " + string(now.Kind), Why: reason(err), Where: []Place{placeOf(now)}}
		return findings{changes: []Change{change}, gaps: []Gap{gap}}
	}
	inside := c.memberChanges(c.unwrapped(oldFiles, newFiles))
	if len(inside) == 0 && !c.isOneVersion() { // only its dates differ, and where it names its release
		return findings{}
	}
	if change.Kind == Chart && len(inside) > 0 {
		for i := range inside {
			inside[i].Kind = Chart
			inside[i].Name = change.Name + ": " + inside[i].Name
		}
		return findings{changes: at(placeOf(now), inside)}
	}
	isTheFileItself := func(c Change) bool { return c.Name == "" }
	return findings{changes: append(at(placeOf(now), slices.DeleteFunc(inside, isTheFileItself)), change)}
}

// compareArchives reports an image's archive, whose content is compared where the release has the image too.
func (c *comparison) compareArchives(change Change, f record.File) findings {
	found := findings{changes: []Change{change}}
	key := f.Component + " " + platformName(f.Platform)
	_, inFrom := imagesOf(c.from.Release)[key]
	_, inTo := imagesOf(c.to.Release)[key]
	if !inFrom || !inTo {
		const why = "the releases have these images only as archives"
		found.gaps = []Gap{{What: "the inside of each archive", Why: why, Where: []Place{placeOf(f)}}}
	}
	return found
}

// unwrapped takes away the folder that holds all of an archive's files, if both archives have the same one. Its name
// often holds the platform, which would keep the changes of several platforms apart.
func (c *comparison) unwrapped(from, to listing) (listing, listing) {
	was, now := wrapperOf(from), wrapperOf(to)
	if was == "" || now == "" || !c.isNoNews(was, now) {
		return from, to
	}
	return below(from, was), below(to, now)
}

func wrapperOf(files listing) (folder string) {
	for name, m := range files {
		top, _, isBelow := strings.Cut(name, "/")
		if !isBelow && !strings.HasPrefix(m.Mode, "d") || folder != "" && top != folder {
			return ""
		}
		folder = top
	}
	return folder
}

func below(files listing, folder string) listing {
	inner := listing{}
	for name, m := range files {
		if rest, ok := strings.CutPrefix(name, folder+"/"); ok {
			inner[rest] = m
		}
	}
	return inner
}

// listFile lists an archive's files. Any other file is its listing's one member, which has no name.
func (c *comparison) listFile(ctx context.Context, side Side, f record.File) (listing, error) {
	listed, err := c.remembered(string(f.Kind)+" "+f.SHA256, func() (listed listing, err error) {
		err = errOutOfReach
		for _, s := range side.Stores {
			_, err = s.Read(ctx, side.Release.FileKey(f), func(content io.Reader) (err error) {
				listed, err = listChecked(f, content)
				return err
			})
			if err == nil {
				return listed, nil
			}
			if errors.Is(err, store.ErrNotFound) {
				err = fmt.Errorf("%s is not in %s", side.Release.FileKey(f), s)
			}
		}
		return nil, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", side.Name, err)
	}
	return listed, nil
}

func listChecked(f record.File, content io.Reader) (listed listing, err error) {
	sum := sha256.New()
	err = spooled(io.TeeReader(content, sum), func(file *os.File, size int64) (err error) {
		if hex.EncodeToString(sum.Sum(nil)) != f.SHA256 {
			return fmt.Errorf("%s is no longer the file that the record lists", f.Name)
		}
		if f.Kind == record.KindBundle || f.Kind == record.KindChart {
			listed, err = listArchive(file, size, f.Kind == record.KindChart)
			return err
		}
		whole, err := readMember(io.NewSectionReader(file, 0, size), f.Kind == record.KindRendered)
		listed = listing{"": whole}
		return err
	})
	return listed, err
}

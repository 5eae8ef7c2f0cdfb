package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

const maxLines = 12

// Line is one release line of a repository, such as 1.20. Its JSON form is the output of "--versions".
type Line struct {
	Name     string                        `json:"line"`
	Latest   string                        `json:"latest"`
	Verdicts Verdicts                      `json:"verdicts"`        // of the latest
	Since    map[platforms.Platform]string `json:"since,omitempty"` // the line's first release with the platform
}

// Versions says which of a repository's newest release lines have each platform.
// A tag in ref chooses the flavour; without one, it is plain X.Y.Z.
func (a *Auditor) Versions(ctx context.Context, ref registry.Reference, list []platforms.Platform) ([]Line, error) {
	tags, err := a.listTags(ctx, ref)
	if err != nil {
		return nil, err
	}
	start, ok := parseRelease(ref.Tag)
	if !ok {
		start, _ = parseRelease("0.0.0")
	}
	start.numbers = nil
	var lines []Line
	members := map[string][]release{}
	for _, r := range later(start, tags) {
		name := fmt.Sprint(r.numbers[0])
		if len(r.numbers) > 1 {
			name += fmt.Sprint(".", r.numbers[1])
		}
		if members[name] == nil {
			lines = append(lines, Line{Name: name, Verdicts: Verdicts{}, Since: map[platforms.Platform]string{}})
		}
		members[name] = append(members[name], r)
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s has no tags such as 1.2.3; name one of its tags to choose another form",
			ref.Repository)
	}
	slices.Reverse(lines)
	lines = lines[:min(len(lines), maxLines)]
	var group sync.WaitGroup
	for i := range lines {
		group.Go(func() { a.fillLine(ctx, &lines[i], ref.Repository, members[lines[i].Name], list) })
	}
	group.Wait()
	return lines, ctx.Err()
}

func (a *Auditor) fillLine(
	ctx context.Context, line *Line, repository string, releases []release, list []platforms.Platform,
) {
	// A backport has shipped only when a final release has it.
	finals := slices.DeleteFunc(slices.Clone(releases), func(r release) bool { return r.prerelease != "" })
	if len(finals) > 0 {
		releases = finals
	}
	line.Latest = releases[len(releases)-1].tag
	for _, p := range list {
		line.Verdicts[p] = a.find(ctx, repository+":"+line.Latest, p).verdict
		if line.Verdicts[p] != Supported {
			continue
		}
		first, _, _ := lowest(releases, 1, func(r release) bool { return a.supports(ctx, repository+":"+r.tag, p) })
		line.Since[p] = first.tag
	}
}

package version

import (
	"context"
	"strings"
)

// AllTags returns the tags of the checkout that holds dir, if they start with prefix, and without it. Outside a
// checkout there are none.
func AllTags(ctx context.Context, dir, prefix string, environ []string) (tags []string, err error) {
	if !inCheckout(dir, environ) {
		return nil, nil
	}
	repo := checkout{dir: dir, environ: environ}
	refs, err := repo.output(ctx, "for-each-ref", "--format=%(refname)", "refs/tags")
	for _, ref := range strings.Fields(refs) {
		if tag, found := strings.CutPrefix(ref, "refs/tags/"+prefix); found {
			tags = append(tags, tag)
		}
	}
	return tags, err
}

// Package check reads a finished release as its consumers do. It lists one Check for each thing at each place, and runs
// them all, so that one finding hides no other.
package check

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Consumer is what reads a release.
type Consumer struct {
	Cache     *cache.Cache
	Inspector *verify.Inspector
	Verifier  *cosign.Verifier // nil where signatures are not judged
}

// Item is one thing at one place.
type Item struct {
	Place string `json:"place"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// Check is one question about an item. Run fails with a mismatch if the answer is no.
type Check struct {
	Item
	Run func(context.Context) error
}

// Result is the answer to a Check.
type Result string

// The results. Scripts read them.
const (
	OK         Result = "ok"
	Noted      Result = "note"       // nothing is wrong, but less was proved than usual
	Mismatch   Result = "mismatch"   // the item is missing, or is not what the record says
	Unreadable Result = "unreadable" // the check could not be made
)

// Finding is a Check that has run.
type Finding struct {
	Item
	Result Result `json:"result"`
	Detail string `json:"detail,omitempty"`
}

// Note is what a Check returns to pass with a remark.
type Note string

func (n Note) Error() string { return string(n) }

// Known returns a Check whose answer needs no work.
func Known(item Item, answer error) Check {
	return Check{Item: item, Run: func(context.Context) error { return answer }}
}

// Judge returns the finding for an item whose check has returned err.
func Judge(item Item, err error) Finding {
	if err == nil {
		return Finding{Item: item, Result: OK}
	}
	finding := Finding{Item: item, Result: Unreadable, Detail: err.Error()}
	switch {
	case verify.IsMismatch(err), registry.IsDamaged(err), errors.Is(err, registry.ErrNotFound):
		finding.Result = Mismatch
	case errors.As(err, new(Note)):
		finding.Result = Noted
	}
	return finding
}

// Run runs every check, and returns the findings in the same order. It fails only if ctx ends.
func Run(ctx context.Context, checks []Check, log *progress.Log) ([]Finding, error) {
	count := log.Count("checked", len(checks))
	return parallel.Map(ctx, checks, func(ctx context.Context, c Check) (Finding, error) {
		finding := Judge(c.Item, c.Run(ctx))
		count()
		return finding, ctx.Err()
	})
}

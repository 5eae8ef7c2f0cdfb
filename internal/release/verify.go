package release

import (
	"context"
	"errors"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/produce"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// VerifyOptions say what to check of a release.
type VerifyOptions struct {
	Version string
	// CosignFlags name the key or the identity that must have signed. Without any, signatures are not judged.
	CosignFlags []string
	Rebuild     *RebuildOptions // nil unless the release is to be built again
	Own         record.Logins
}

// Verify checks a release as its consumers get it, and returns a finding for each check.
func Verify(ctx context.Context, s Services, from history.Releases, o VerifyOptions) ([]check.Finding, error) {
	release, err := recordToVerify(ctx, from, o.Version)
	if err != nil {
		return nil, err
	}
	consumer := check.Consumer{Cache: s.Cache, Inspector: verify.NewInspector(s.Cache, 0)}
	if len(o.CosignFlags) > 0 {
		tool := cosign.Tool{Environ: s.Environ, Registry: s.Registry, Log: s.Log}
		consumer.Verifier, err = tool.Verifier(o.CosignFlags)
		if err != nil {
			return nil, err
		}
	}
	further := publish.Access{
		Options:  publish.Options{Log: s.Log},
		Images:   staging.Remote(s.Registry),
		Policy:   s.Policy,
		Environ:  s.Environ,
		Insecure: s.Insecure,
		Own:      o.Own,
	}
	site := from.Site(release, s.Registry)
	checks := []check.Check{stateCheck(from, release)}
	yank, _ := from.Yank(ctx, release.Version) // the check of the state reports a failure
	if yank == nil || !yank.Deleted {
		checks = append(checks, publish.Checks(release, site, further, consumer)...)
	}
	findings, err := check.Run(ctx, checks, s.Log)
	if err != nil || o.Rebuild == nil {
		return findings, err
	}
	compared, err := rebuildAndCompare(ctx, s, release, site, *o.Rebuild)
	if err != nil { // the other findings still stand
		failure := check.Finding{Item: rebuildItem(release), Result: check.Unreadable, Detail: err.Error()}
		if errors.Is(err, produce.ErrOtherInput) {
			failure.Result = check.Mismatch
		}
		compared = []check.Finding{failure}
	}
	return append(findings, compared...), ctx.Err()
}

// recordToVerify returns a version's record in any state, since the state is one of the findings.
func recordToVerify(ctx context.Context, from history.Releases, v string) (*record.Release, error) {
	if err := config.CheckVersion(v); err != nil {
		return nil, err
	}
	release, err := from.Find(ctx, v)
	if err != nil {
		return nil, err
	}
	if release == nil {
		return nil, exitcode.Refuse("%s has no release %s%s", from.Store, v, from.WhyMissing(ctx, v))
	}
	if err := release.Check(); err != nil {
		return nil, exitcode.Refuse("release %s: %w", v, err)
	}
	return release, nil
}

// stateCheck fails for a release that consumers should not use.
func stateCheck(from history.Releases, release *record.Release) check.Check {
	item := check.Item{Place: from.Store.String(), Kind: "record", Name: release.Version}
	return check.Check{Item: item, Run: func(ctx context.Context) error {
		yank, err := from.Yank(ctx, release.Version)
		if err != nil {
			return err
		}
		switch state := release.StateWith(yank); state {
		case record.StateComplete:
			return nil
		case record.StatePreview:
			return check.Note("it is a preview, and no release")
		case record.StateYanked:
			date := yank.Time.Format(time.DateOnly)
			if yank.Deleted {
				return verify.Mismatchf("it was yanked with --delete on %s: %q", date, yank.Reason)
			}
			return verify.Mismatchf("it was yanked on %s: %q", date, yank.Reason)
		case record.StateDraft:
			return verify.Mismatchf("it is a draft: nobody has published its page and finished the release")
		case record.StateIncomplete:
			return gate.CheckComplete(release)
		default:
			return verify.Mismatchf("its state is %q", state)
		}
	}}
}

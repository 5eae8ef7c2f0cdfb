package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/kustomize"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/platforms"
)

// findOffline returns the verdict for an image on a platform, if the input alone decides the verdict.
func findOffline(
	inv *inventory.Inventory, w *inventory.Workload, u *inventory.ImageUse, p platforms.Platform,
) (found finding, isKnown bool) {
	switch {
	case u.OnlyOn != nil && !slices.Contains(u.OnlyOn, p):
		return finding{Restricted, "not a base for " + p.String()}, true
	case !u.Inferred && !inv.MayRun(w, p): // an inferred image runs in some other pod, with its own rules
		if w.Scheduling.Allows(p) {
			return finding{Restricted, fmt.Sprintf("no %s node accepts the workload", p)}, true
		}
		return finding{verdict: Restricted}, true
	case u.ForcedPlatform.OS != "" && inventory.WithoutVariant(u.ForcedPlatform) != inventory.WithoutVariant(p):
		detail := fmt.Sprintf("its platform is set to %s, so it would be emulated", u.ForcedPlatform)
		return finding{Missing, detail}, true
	case u.LacksTag():
		return finding{Unknown, "the image has no tag here, and the program that starts it may add one"}, true
	}
	return finding{}, false
}

func (a *Auditor) judge(
	ctx context.Context, inv *inventory.Inventory, w *inventory.Workload, q Question, report *Report,
) Workload {
	judged := Workload{Name: w.String(), Source: w.At.String(), Verdicts: Verdicts{}, from: w}
	nowhere := inv.RunsNowhere(w, q.Platforms)
	if !nowhere && !slices.ContainsFunc(append(inventory.UsualPlatforms(), q.Platforms...), w.Scheduling.Allows) {
		const reason = "%s is restricted to platforms outside this audit, so its images are not checked"
		report.NotAudited = append(report.NotAudited, inventory.Omission{Place: w.At, Reason: fmt.Sprintf(reason, w)})
	}
	for _, u := range w.Images {
		img := Image{
			Reference: u.Image, Inferred: u.Inferred, Verdicts: Verdicts{},
			Details: map[platforms.Platform]string{}, Accepted: map[platforms.Platform]string{},
		}
		for _, p := range q.Platforms {
			found, isKnown := findOffline(inv, w, u, p)
			if nowhere && !u.Inferred {
				found = finding{Missing, "every node is ruled out by the node selector, the affinity or a taint"}
			} else if !isKnown {
				found = a.ask(ctx, &img, p, q)
				found = allowForHiddenAffinity(inv, w, u, p, found)
			}
			report.enter(&img, p, found, func() string { return q.Ignore.reason(w, u.Image, p) })
		}
		if img.needsWork() {
			img.At, img.ValuesKey = whereIsSet(w, u)
		}
		judged.Images = append(judged.Images, img)
		judged.Verdicts.worsen(img.Verdicts)
	}
	return judged
}

func (a *Auditor) ask(ctx context.Context, img *Image, p platforms.Platform, q Question) finding {
	found := a.find(ctx, img.Reference, p)
	if r, err := a.resolve(ctx, img.Reference); err == nil {
		img.Digest = r.digest
	}
	if found.verdict.isGap() && q.Suggest {
		img.Suggestions = append(img.Suggestions, a.suggest(ctx, img.Reference, p)...)
	}
	return found
}

// allowForHiddenAffinity turns a gap into an unknown if only a DaemonSet's pods are in the input. The DaemonSet's
// affinity may keep the pods off the platform.
func allowForHiddenAffinity(
	inv *inventory.Inventory, w *inventory.Workload, u *inventory.ImageUse, p platforms.Platform, found finding,
) finding {
	_, hasNodes := inv.ReachOf(w)[inventory.WithoutVariant(p)]
	if found.verdict.isGap() && w.AffinityIsHidden() && !u.Inferred && !hasNodes {
		return finding{Unknown, found.detail + "; add the DaemonSet to the input, since it may avoid this platform"}
	}
	return found
}

// enter records an image's verdict for a platform, and updates the report's counts.
func (r *Report) enter(img *Image, p platforms.Platform, found finding, accepted func() string) {
	img.Verdicts[p] = found.verdict
	if found.detail != "" {
		img.Details[p] = found.detail
	}
	if found.verdict == Supported || found.verdict == Restricted {
		return
	}
	switch reason := accepted(); {
	case reason != "":
		img.Accepted[p] = reason
		r.Accepted++
	case found.verdict.isGap():
		r.Gaps++
	default:
		r.Unknowns++
	}
}

// whereIsSet returns the line to edit in order to change an image. For output of helm or kustomize, it looks for the
// line in their source files.
func whereIsSet(w *inventory.Workload, u *inventory.ImageUse) (at source.Place, valuesKey string) {
	src, isRendered := strings.CutSuffix(u.At.File, source.Rendered)
	switch {
	case !isRendered:
		return u.At, ""
	case w.Chart == nil:
		return kustomize.FindImage(src, u.Image), ""
	}
	valuesKey, at = w.Chart.KeyOf(u.Image)
	if at.File == "" {
		at = cmp.Or(w.Chart.DeployedBy, source.Place{File: src})
	}
	return at, valuesKey
}

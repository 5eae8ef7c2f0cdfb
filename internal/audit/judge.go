package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/kustomize"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/platforms"
)

// findOffline returns the verdict for an image on a platform, if the input alone decides the verdict.
func (inv *Inventory) findOffline(w *workload, u *imageUse, p platforms.Platform) (found finding, isKnown bool) {
	switch {
	case u.onlyOn != nil && !slices.Contains(u.onlyOn, p):
		return finding{Restricted, "not a base for " + p.String()}, true
	case !u.inferred && !inv.mayRun(w, p): // an inferred image runs in some other pod, with its own rules
		if w.scheduling.allows(p) {
			return finding{Restricted, fmt.Sprintf("no %s node accepts the workload", p)}, true
		}
		return finding{verdict: Restricted}, true
	case u.forcedPlatform.OS != "" && withoutVariant(u.forcedPlatform) != withoutVariant(p):
		return finding{Missing, fmt.Sprintf("its platform is set to %s, so it would be emulated", u.forcedPlatform)}, true
	case u.lacksTag():
		return finding{Unknown, "the image has no tag here, and the program that starts it may add one"}, true
	}
	return finding{}, false
}

func (a *Auditor) judge(ctx context.Context, inv *Inventory, w *workload, q Question, report *Report) Workload {
	judged := Workload{Name: w.String(), Source: w.at.String(), Verdicts: Verdicts{}, from: w}
	nowhere := inv.runsNowhere(w, q.Platforms)
	if !nowhere && !slices.ContainsFunc(append(UsualPlatforms(), q.Platforms...), w.scheduling.allows) {
		const reason = "%s is restricted to platforms outside this audit, so its images are not checked"
		report.NotAudited = append(report.NotAudited, Omission{Place: w.at, Reason: fmt.Sprintf(reason, w)})
	}
	for _, u := range w.images {
		img := Image{
			Reference: u.image, Inferred: u.inferred, Verdicts: Verdicts{},
			Details: map[platforms.Platform]string{}, Accepted: map[platforms.Platform]string{},
		}
		for _, p := range q.Platforms {
			found, isKnown := inv.findOffline(w, u, p)
			if nowhere && !u.inferred {
				found = finding{Missing, "every node is ruled out by the node selector, the affinity or a taint"}
			} else if !isKnown {
				found = a.ask(ctx, &img, p, q)
				found = inv.allowForHiddenAffinity(w, u, p, found)
			}
			report.enter(&img, p, found, func() string { return q.Ignore.reason(w, u.image, p) })
		}
		if img.needsWork() {
			img.At, img.ValuesKey = w.whereIsSet(u)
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
func (inv *Inventory) allowForHiddenAffinity(w *workload, u *imageUse, p platforms.Platform, found finding) finding {
	_, hasNodes := inv.reachOf(w)[withoutVariant(p)]
	if found.verdict.isGap() && w.affinityIsHidden() && !u.inferred && !hasNodes {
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
func (w *workload) whereIsSet(u *imageUse) (at source.Place, valuesKey string) {
	src, isRendered := strings.CutSuffix(u.at.File, source.Rendered)
	switch {
	case !isRendered:
		return u.at, ""
	case w.chart == nil:
		return kustomize.FindImage(src, u.image), ""
	}
	valuesKey, at = w.chart.KeyOf(u.image)
	if at.File == "" {
		at = cmp.Or(w.chart.DeployedBy, source.Place{File: src})
	}
	return at, valuesKey
}

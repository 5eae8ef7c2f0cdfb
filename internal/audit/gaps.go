package audit

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
)

func (img Image) needsWork() bool {
	for p, verdict := range img.Verdicts {
		if (verdict.isGap() || verdict == Unknown) && img.Accepted[p] == "" {
			return true
		}
	}
	return false
}

func (img Image) where() string {
	if img.ValuesKey != "" {
		return fmt.Sprintf("%s (%s)", img.At, img.ValuesKey)
	}
	return cmp.Or(img.At.String(), "-")
}

// OnlyGaps returns the report without the images that need no work. The summary still counts every service.
func (r *Report) OnlyGaps() *Report {
	gaps := *r
	gaps.onlyGaps = true
	gaps.totals = r.countServices()
	gaps.Services = []Service{}
	for _, s := range r.Services {
		var kept []Workload
		for _, w := range s.Workloads {
			w.Images = slices.DeleteFunc(slices.Clone(w.Images), func(img Image) bool { return !img.needsWork() })
			if len(w.Images) > 0 {
				kept = append(kept, w)
			}
		}
		if len(kept) > 0 {
			s.Workloads = kept
			gaps.Services = append(gaps.Services, s)
		}
	}
	return &gaps
}

// EachGap yields the place and a description of each gap that is not accepted.
func (r *Report) EachGap() iter.Seq2[source.Place, string] {
	return func(yield func(source.Place, string) bool) {
		for _, s := range r.Services {
			for _, w := range s.Workloads {
				for _, img := range w.Images {
					if img.hasGap() && !yield(img.At, r.describeGap(w, img)) {
						return
					}
				}
			}
		}
	}
}

func (r *Report) describeGap(w Workload, img Image) string {
	var lacks []string
	for _, p := range r.Platforms {
		if img.Verdicts[p].isGap() && img.Accepted[p] == "" {
			lacks = append(lacks, p.String())
		}
	}
	const form = "%s: %s cannot run on %s: %s"
	text := fmt.Sprintf(form, w.Name, img.Reference, strings.Join(lacks, ", "), img.comment(r.Platforms))
	return inventory.OneLine(text)
}

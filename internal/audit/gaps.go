package audit

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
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
func (r *Report) EachGap() iter.Seq2[Place, string] {
	return func(yield func(Place, string) bool) {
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
	return oneLine(fmt.Sprintf(form, w.Name, img.Reference, strings.Join(lacks, ", "), img.comment(r.Platforms)))
}

// findInKustomization returns the first line that names an image's repository, in a kustomization or what it reads.
func findInKustomization(dir, image string) Place {
	names := func(word string) bool { return strings.Contains(word, "/") && isPartOf(word, image) || word == image }
	seen := map[string]bool{}
	for todo := []string{dir}; len(todo) > 0; todo = todo[1:] {
		file := todo[0]
		for _, name := range kustomizations {
			if exists(filepath.Join(file, name)) {
				file = filepath.Join(file, name)
			}
		}
		if seen[disk.Real(file)] {
			continue
		}
		seen[disk.Real(file)] = true
		text, _ := disk.ReadTextFile(file, maxSettings)
		for i, line := range strings.Split(string(text), "\n") {
			if slices.ContainsFunc(words(strings.NewReplacer("{", " ", "}", " ", "]", " ").Replace(line)), names) {
				return Place{File: file, Line: i + 1}
			}
		}
		if slices.Contains(kustomizations, filepath.Base(file)) {
			todo = append(todo, filesReadBy(file)...)
		}
	}
	return Place{File: dir}
}

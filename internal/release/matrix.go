package release

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/platforms"
)

// Matrix returns, as one line of JSON, a CI job for each platform, on a native runner where there is one.
func Matrix(plan *config.Plan) string {
	type job struct {
		Platform platforms.Platform `json:"platform"`
		Slug     string             `json:"slug"`
		Runner   string             `json:"runner"`
		Go       string             `json:"go"`
	}
	goVersion := setupVersion(plan.Go.Version)
	var all []platforms.Platform
	for _, t := range plan.Targets {
		all = append(all, t.Platform)
	}
	if len(all) == 0 { // charts and artifacts need a shard too, and GitHub refuses an empty matrix
		all = append(all, platforms.Platform{OS: "linux", Arch: "amd64"})
	}
	var jobs []job
	for _, p := range all {
		j := job{Platform: p, Slug: p.Slug(), Runner: "ubuntu-24.04", Go: goVersion}
		if p.OS == "linux" && p.Arch == "arm64" {
			j.Runner += "-arm"
		}
		if !slices.Contains(jobs, j) {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b job) int { return platforms.Compare(a.Platform, b.Platform) })
	line, _ := json.Marshal(map[string][]job{"include": jobs}) // strings alone
	return string(line)
}

var goRelease = regexp.MustCompile(`^go(\d+\.\d+)(?:(\.\d+)|(rc|beta)(\d+))?`)

// setupVersion spells a Go release as actions/setup-go takes it, or returns "" for what is no release.
func setupVersion(goVersion string) string {
	m := goRelease.FindStringSubmatch(goVersion)
	if m == nil {
		return ""
	}
	minor, patch, stage, number := m[1], m[2], m[3], m[4]
	exact := minor + cmp.Or(patch, ".0")
	if stage != "" {
		return exact + "-" + stage + "." + number
	}
	return exact
}

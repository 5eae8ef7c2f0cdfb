package record

import (
	"fmt"
)

// Setting is one value that two runs must agree on.
type Setting struct{ Name, Want, Got string }

// FirstDifference describes the first setting whose values differ, or returns "".
func FirstDifference(settings ...Setting) string {
	for _, s := range settings {
		if s.Want != s.Got {
			return fmt.Sprintf("its %s is %q, not %q", s.Name, s.Got, s.Want)
		}
	}
	return ""
}

// Difference names the first thing that keeps other from being the same source, or returns "".
func (s Source) Difference(other Source) string {
	return FirstDifference(
		Setting{Name: "commit", Want: s.Commit, Got: other.Commit},
		Setting{Name: "working tree", Want: s.tree(), Got: other.tree()},
		Setting{Name: "version", Want: s.Version, Got: other.Version},
		Setting{Name: "profile", Want: s.Profile, Got: other.Profile},
		Setting{Name: "config", Want: s.Config, Got: other.Config},
	)
}

func (s Source) tree() string {
	if s.Edits == "" {
		return "clean"
	}
	return fmt.Sprintf("dirty (%.7s)", s.Edits)
}

// Difference names the first thing that makes other build other binaries, or returns "".
func (t Toolchain) Difference(other Toolchain) string {
	if t.Version == "" || other.Version == "" { // one of them compiled nothing
		return ""
	}
	return FirstDifference(
		Setting{Name: "Go version", Want: t.Version, Got: other.Version},
		Setting{Name: "GOFLAGS", Want: t.Flags, Got: other.Flags},
		Setting{Name: "GOEXPERIMENT", Want: t.Experiment, Got: other.Experiment},
		Setting{Name: "GOFIPS140", Want: t.FIPS140, Got: other.FIPS140},
	)
}

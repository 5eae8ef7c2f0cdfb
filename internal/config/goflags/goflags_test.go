package goflags_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config/goflags"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestSplit(t *testing.T) {
	Equal(t, "quotes", fmt.Sprintf("%q", goflags.Split(`-X 'a=b c' d="e`)), `["-X" "a=b c" "d=\"e"]`)
	Equal(t, "an action", fmt.Sprintf("%q", goflags.SplitTemplate(`-X a={{ .B }}`)), `["-X" "a={{ .B }}"]`)
}

func TestVariables(t *testing.T) {
	for _, c := range []struct{ ldflags, buildFlags, want string }{
		{ldflags: "-s -X a=1 -X=b=2=3 --X a=4", want: "map[a:4 b:2=3]"},
		{ldflags: "-X a=1", buildFlags: "-trimpath", want: "map[a:1]"},
		{ldflags: "-X a=1", buildFlags: "-ldflags '-X b=2'", want: "map[b:2]"},
		{buildFlags: "-ldflags=-X=a=1 -ldflags=-X=b=2", want: "map[b:2]"},
	} {
		got := goflags.Variables(goflags.Split(c.ldflags), goflags.Split(c.buildFlags))
		Equal(t, c.ldflags+" with "+c.buildFlags, fmt.Sprint(got), c.want)
	}
}

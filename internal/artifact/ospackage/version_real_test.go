//go:build integration

package ospackage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"math/rand/v2"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// generatedVersions returns different versions, in Viaduct's order.
func generatedVersions() (all []string) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 400 {
		numbers := "v" + pick("0", "1", "10") + "." + pick("2", "10") + "." + pick("0", "3")
		prerelease := pick("", "",
			"-alpha", "-alpha.1", "-beta.2", "-beta.10", "-rc.1", "-rc2", "-rc10", "-rc.1.1", "-0.3")
		all = append(all, numbers+prerelease+pick("", "", "-1-gfff1234", "-4-g1234abc", "-10-gabc1234"))
	}
	compare := func(a, b string) int {
		first, _ := version.Parse(a)
		second, _ := version.Parse(b)
		return first.Compare(second)
	}
	slices.SortFunc(all, compare)
	return slices.CompactFunc(all, func(a, b string) bool { return compare(a, b) == 0 })
}

func TestDpkgAndRPMOrderVersionsAsWeDo(t *testing.T) {
	versions := append([]string{"abc1234"}, generatedVersions()...)
	var program strings.Builder
	for i, higher := range versions[1:] {
		lower := versions[i]
		dpkg := Command(t, "dpkg", "--compare-versions", Version(Deb, lower), "lt", Version(Deb, higher))
		said, err := dpkg.CombinedOutput()
		Equal(t, "dpkg on "+lower+" < "+higher, fmt.Sprint(string(said), err), "<nil>")
		const line = "if rpm.vercmp(%q, %q) >= 0 then print(%q) end\n"
		fmt.Fprintf(&program, line, Version(RPM, lower), Version(RPM, higher), lower+" >= "+higher+"; ")
	}
	said := Run(t, "rpm", "--eval", "%{lua:"+program.String()+" print('done')}")
	Equal(t, "what rpm orders otherwise", said, "done\n")
	t.Logf("%d versions", len(versions))
}

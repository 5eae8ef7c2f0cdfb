package inventory_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestDefaultPlatformsAreThoseOfTheNodes(t *testing.T) {
	const windows = "---\nkind: Node\nstatus: {nodeInfo: {architecture: amd64, operatingSystem: windows}}\n"
	threeNodes := audittest.Node("a", "s390x") + audittest.Node("b", "arm64") + audittest.Node("c", "s390x")
	for nodes, want := range map[string]string{
		"":         "[linux/amd64 linux/arm64]",
		threeNodes: "[linux/arm64 linux/s390x]",
		windows:    "[windows/amd64]",
	} {
		inv := Must(audittest.Piped(t, nodes+audittest.Pod("web", "", "a:1")))
		Equal(t, nodes, fmt.Sprint(inv.DefaultPlatforms()), want)
	}
}

//go:build long || integration

package main

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The store lies in the registry, so that the proxy sees every request of a yank.
func TestAYankThatIsCutOffIsFinishedByTheSameCommand(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	places := fmt.Sprintf("platforms: linux/amd64\nregistry: %s\nstore: oci://%[1]s/store", proxy.Host)
	p := newProject(t, places+movingNames)
	for _, tag := range []string{"v1.0.0", "v1.1.0"} {
		p.commit(tag)
		p.run("build", "--push")
	}
	checkHolder := func(version string) {
		t.Helper()
		Equal(t, "latest", registry.Digest("app:latest"), mustDigest(t, registry, "app:"+version))
		Equal(t, "the marker", strings.TrimSpace(p.run("wait", "latest-ci.txt", "--timeout=1s").stdout), version)
	}
	yank := []string{"yank", "v1.1.0", "--reason=bad", "--retry-for=0"}
	undo := []string{"yank", "v1.1.0", "--undo", "--retry-for=0"}
	countRequests := func(args []string) int {
		proxy.Set(nil)
		p.run(args...)
		return len(proxy.Requests(""))
	}
	requests, undoRequests := countRequests(yank), countRequests(undo)

	kinds := slices.Sorted(maps.Keys(faults))
	finish := func(args []string, holder string) {
		t.Helper()
		proxy.Set(nil)
		p.run(args...)
		checkHolder(holder)
	}
	for i, point := range points(requests, 1, *everyFault) {
		proxy.Set(downFrom(point, faults[kinds[i%len(kinds)]]))
		p.try(yank...)
		finish(yank, "v1.0.0")
		proxy.Set(downFrom(point%undoRequests, faults[kinds[i%len(kinds)]]))
		p.try(undo...)
		finish(undo, "v1.1.0")
	}
	for _, name := range []string{"/manifests/latest-ci.txt", "/app/manifests/latest"} {
		p.killThrough(proxy, yank, func(_ int, r *http.Request) bool {
			return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, name)
		})
		finish(yank, "v1.0.0")
		finish(undo, "v1.1.0")
	}
	t.Logf("a yank makes %d requests, and its undoing %d", requests, undoRequests)
}

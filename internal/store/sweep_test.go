package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestSweepTakesOnlyTheTracesOfDeletedObjects(t *testing.T) {
	ctx, server := t.Context(), NewStandIn(t, LikeDistribution)
	s := open(t, "oci://"+server.Host+"/store")
	listed := text("claim")
	listed.Listed = true
	Check(t, s.Put(ctx, "busy/claim", listed))
	Check(t, s.Put(ctx, "idle/claim", listed))
	Check(t, s.Drop(ctx, "idle/claim"))
	Check(t, s.Put(ctx, "kept", text("kept")))
	Check(t, s.Put(ctx, "deleted", text("deleted")))
	Check(t, s.Delete(ctx, "deleted"))
	server.Push("store:image", Shell("linux/amd64"))

	for _, key := range append(Must(s.Walk(ctx, "")), "absent") {
		Check(t, s.Sweep(ctx, key))
	}
	Equal(t, "the keys", strings.Join(Must(s.Walk(ctx, "")), " "), ".viaduct/recent/busy busy/claim image kept")
}

func TestDropRemovesOnlyEmptyFolders(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	Write(t, dir, Files{"v1/release.json": "{ }", "v2/linux/tool": "a tool", "v2/theirs.txt": "some text"})
	Write(t, elsewhere, Files{"tool": "a tool", "theirs.txt": "some text"})
	Check(t, os.Mkdir(filepath.Join(dir, "v1", ".staged"), 0o750))
	Check(t, os.Symlink(elsewhere, filepath.Join(dir, "v3")))

	for _, key := range []string{"v1/release.json", "v2/linux/tool", "v3/tool"} {
		Check(t, store.NewFolder(dir, nil).Drop(t.Context(), key))
	}
	wanted := map[string]bool{"v1": false, "v2/linux": false, "v2/theirs.txt": true, "v3/theirs.txt": true}
	for name, stays := range wanted {
		_, err := os.Stat(filepath.Join(dir, name))
		Equal(t, "whether "+name+" stays", err == nil, stays)
	}
}

package dist

import (
	"fmt"
	"os"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAWriteDoesNotReplaceTheUsersFile(t *testing.T) {
	d := after(t)
	Write(t, d.dir, Files{"v1/tool": "mine"})
	err := d.Store.Put(t.Context(), "v1/tool", store.Document(store.Text, []byte("built")))
	Contains(t, fmt.Sprint(err), "is in the way")
	Equal(t, "the file", string(Must(os.ReadFile(d.Store.Path("v1/tool")))), "mine")
}

func TestRetireLeavesTheUsersFileThatHasAMarkersName(t *testing.T) {
	d := after(t, MarkedKey, "v1/release.json", "v1/tool")
	Write(t, d.dir, Files{"latest.txt": "mine"})
	Check(t, d.Retire(t.Context(), built("v2", "new")))
	Equal(t, "what is left", visible(d), "latest.txt v1/tool")
}

package staging_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func holding(t *testing.T, files Files) staging.Files {
	dir := t.TempDir()
	Write(t, dir, files)
	return staging.Files{Store: store.NewFolder(dir, nil), Source: record.Source{Version: "v1"}}
}

func TestStagingNamesNothing(t *testing.T) {
	f, open := staging.WithContent(record.File{Name: "tool"}, []byte("new"))
	named, staged := "v1/tool", "v1/.staged/"+Sum("new")
	for _, c := range []struct {
		has  string
		with Files
		want string
	}{
		{"nothing", nil, staged},
		{"the file", Files{named: "new"}, named},
		{"another by that name", Files{named: "old"}, staged},
		{"a damaged staged one", Files{staged: "ne"}, staged},
	} {
		direct, copied := holding(t, c.with), holding(t, c.with)
		Check(t, direct.Stage(t.Context(), f, open))
		Check(t, copied.StageFrom(t.Context(), direct.Store, f, fixture.Cache(t)))
		for _, files := range []staging.Files{direct, copied} {
			key, _, err := files.Locate(t.Context(), f)
			Check(t, err)
			Equal(t, "the key where a store had "+c.has, key, c.want)
			Equal(t, "content", string(Must(files.Read(t.Context(), f))), "new")
			visible, _, _ := store.ReadAll(t.Context(), files.Store, named)
			Equal(t, "what the name holds", string(visible), c.with[named])
		}
	}
}

func TestDamageIsNotCopied(t *testing.T) {
	f, _ := staging.WithContent(record.File{Name: "tool"}, []byte("new"))
	from, to := holding(t, Files{"v1/tool": "damaged"}), holding(t, nil)
	Contains(t, fmt.Sprint(to.StageFrom(t.Context(), from.Store, f, fixture.Cache(t))), "v1/tool is missing or damaged")
	_, err := staging.Fetch(t.Context(), from.Store, "v1/tool", f, fixture.Cache(t))
	Equal(t, "a mismatch", errors.Is(err, disk.ErrMismatch), true)
}

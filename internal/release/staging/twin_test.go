package staging_test

import (
	"context"
	"io"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// renaming is a store in which another run names a staged file just before this run reads it.
type renaming struct {
	store.Store
	staged, named string
}

func (s renaming) Read(ctx context.Context, key string, read func(io.Reader) error) (store.Info, error) {
	if key == s.staged {
		Must(0, s.Copy(ctx, s.staged, s.named))
		Must(0, s.Delete(ctx, s.staged))
	}
	return s.Store.Read(ctx, key, read)
}

func TestAFileThatAnotherRunNamesMeanwhileIsFound(t *testing.T) {
	f, _ := staging.WithContent(record.File{Name: "tool"}, []byte("new"))
	named, staged := "v1/tool", "v1/.staged/"+f.SHA256
	files := holding(t, Files{staged: "new"})
	files.Store = renaming{Store: files.Store, staged: staged, named: named}

	key, found, err := files.Find(t.Context(), f)
	Check(t, err)
	Equal(t, "it is found", found, true)
	Equal(t, "its key", key, named)
}

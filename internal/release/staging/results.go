package staging

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
)

// One of the user's commands may give other bytes each time. So all runs of a version agree on the first result:
// the one in the version's record or, until there is a record, the one in a note among the staged files.

// ResultFor returns the file that an earlier run has made from an input, or nil.
func (s Files) ResultFor(ctx context.Context, input string) (*record.File, error) {
	noted, _, err := s.notedResult(ctx, input)
	if err != nil {
		return nil, err
	}
	// The record is read last, since a run deletes the notes after it has written the record.
	release, info, err := store.ReadRecord[record.Release](ctx, s.Store, s.Source.RecordKey())
	if err != nil && info.Revision == "" { // the ledger reports a damaged one
		return nil, err
	}
	if release == nil {
		return noted, nil
	}
	if i := slices.IndexFunc(release.Files, func(f record.File) bool { return f.Input == input }); i >= 0 {
		return &release.Files[i], nil
	}
	return noted, nil
}

// OfferResult notes a staged file as the result of its input, unless another run was first.
func (s Files) OfferResult(ctx context.Context, f record.File) error {
	noted, info, err := s.notedResult(ctx, f.Input)
	if err != nil || noted != nil {
		return err
	}
	note, err := json.Marshal(f)
	if err != nil {
		return err
	}
	err = s.Store.Swap(ctx, s.noteKey(f.Input), info.Revision, store.Document(store.JSON, note))
	if errors.Is(err, store.ErrChanged) {
		return nil
	}
	return err
}

func (s Files) noteKey(input string) string { return s.Source.StagedKey(record.File{SHA256: input}) }

// notedResult returns nil for a note that is missing or damaged.
func (s Files) notedResult(ctx context.Context, input string) (noted *record.File, info store.Info, err error) {
	note, info, err := store.ReadAll(ctx, s.Store, s.noteKey(input))
	if errors.Is(err, store.ErrNotFound) {
		return nil, store.Info{}, nil
	}
	if err != nil {
		return nil, info, err
	}
	if json.Unmarshal(note, &noted) != nil || noted == nil || noted.Input != input {
		noted = nil
	}
	return noted, info, nil
}

package record

import (
	"encoding/json"
	"fmt"
)

// The newest version of each format. They move apart, so that a shard that an
// older publisher must refuse does not shut older readers out of the release.
const (
	ReleaseSchema = 1
	ShardSchema   = 3
	LockSchema    = 1
	NoteSchema    = 1 // of a Yank, and of GivenMarkers
)

// MaxSize is the most that is read of a record or a marker.
const MaxSize = 128 << 20

// Format is a kind of record that is stored by itself.
type Format interface {
	Release | Shard | Lock | Yank | GivenMarkers
	newestSchema() int
}

func (Release) newestSchema() int      { return ReleaseSchema }
func (Shard) newestSchema() int        { return ShardSchema }
func (Lock) newestSchema() int         { return LockSchema }
func (Yank) newestSchema() int         { return NoteSchema }
func (GivenMarkers) newestSchema() int { return NoteSchema }

// Encode returns a record as it is stored.
func Encode[T Format](record *T) []byte {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		panic(err) // every field has a JSON form
	}
	return append(data, '\n')
}

// Decode reads a stored record.
func Decode[T Format](data []byte) (*T, error) {
	var header struct{ Schema int }
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, err
	}
	if header.Schema < 1 {
		return nil, fmt.Errorf("it has no %q field, so Viaduct did not write it", "schema")
	}
	var record T
	if newest := record.newestSchema(); header.Schema > newest {
		return nil, fmt.Errorf("it has schema %d, and this Viaduct reads up to %d; upgrade it", header.Schema, newest)
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return &record, err
	}
	switch r := any(&record).(type) {
	case *Release:
		r.upgrade()
	case *Shard:
		return &record, r.upgrade(data)
	}
	return &record, nil
}

package record

import (
	"encoding/json"
	"fmt"
)

// MaxSize is the most that is read of a record or a marker.
const MaxSize = 128 << 20

// Encode returns a record as it is stored.
func Encode[T Release | Shard | Lock](record *T) []byte {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		panic(err) // every field has a JSON form
	}
	return append(data, '\n')
}

// Decode reads a stored record.
func Decode[T Release | Shard | Lock](data []byte) (*T, error) {
	var header struct{ Schema int }
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, err
	}
	if header.Schema < 1 {
		return nil, fmt.Errorf("it has no %q field, so Viaduct did not write it", "schema")
	}
	if header.Schema > Schema {
		return nil, fmt.Errorf("it has schema %d, and this Viaduct reads up to %d; upgrade it", header.Schema, Schema)
	}
	record := new(T)
	return record, json.Unmarshal(data, record)
}

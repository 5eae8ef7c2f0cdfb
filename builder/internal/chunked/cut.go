package chunked

import "math/rand/v2"

// Smaller chunks are more often reused, but compress worse. Any change to these values changes every layer's digest.
const (
	minChunk = 128 << 10
	maxChunk = 1 << 20
	cutBits  = 17 // on average, a chunk ends 128 KiB after minChunk
)

var gear = func() (table [256]uint64) {
	random := rand.NewPCG(1, 2) // PCG gives the same numbers in every Go version
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

// cut returns the length of the first chunk. Only the preceding 64 bytes decide whether a chunk ends at a position, so
// the boundaries survive when bytes are inserted or deleted earlier in the data.
func cut(data []byte) int {
	data = data[:min(len(data), maxChunk)]
	var rolling uint64
	for i := minChunk; i < len(data); i++ {
		rolling = rolling<<1 + gear[data[i]]
		if rolling>>(64-cutBits) == 0 {
			return i + 1
		}
	}
	return len(data)
}

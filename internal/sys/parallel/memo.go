package parallel

import (
	"iter"
	"sync"
)

// Memo computes a result or an error once for each key, however many goroutines ask. The zero Memo is ready for use.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

// Get returns the key's result, from compute if this is the first call.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.values == nil {
		m.values = map[K]func() (V, error){}
	}
	value := m.values[key]
	if value == nil {
		value = sync.OnceValues(compute)
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}

// Peek returns the value for a key that Get has been called with, and waits if the value is still being computed. ok is
// false if the key is unknown or its computation failed.
func (m *Memo[K, V]) Peek(key K) (value V, ok bool) {
	m.mu.Lock()
	compute := m.values[key]
	m.mu.Unlock()
	if compute == nil {
		return value, false
	}
	value, err := compute()
	return value, err == nil
}

// All yields every key whose computation succeeded, with its value. It must not run concurrently with Get.
func (m *Memo[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key := range m.values {
			if value, ok := m.Peek(key); ok && !yield(key, value) {
				return
			}
		}
	}
}

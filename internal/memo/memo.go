// Package memo works values out once, however many goroutines ask.
package memo

import (
	"iter"
	"sync"
)

// Map remembers a result, or an error, for each key. The zero Map is ready for use.
type Map[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

// Get returns the key's result, from compute if this is the first call.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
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

// Peek returns a value that has been asked for, if that went well.
func (m *Map[K, V]) Peek(key K) (value V, ok bool) {
	m.mu.Lock()
	compute := m.values[key]
	m.mu.Unlock()
	if compute == nil {
		return value, false
	}
	value, err := compute()
	return value, err == nil
}

// All is Peek for every key. Nothing may call Get meanwhile.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key := range m.values {
			if value, ok := m.Peek(key); ok && !yield(key, value) {
				return
			}
		}
	}
}

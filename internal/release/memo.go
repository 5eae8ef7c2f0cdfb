package release

import (
	"iter"
	"sync"
)

// memo works each key's value out once, however many targets ask at a time.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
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

// peek returns a value that has been asked for, if that went well.
func (m *memo[K, V]) peek(key K) (value V, ok bool) {
	m.mu.Lock()
	compute := m.values[key]
	m.mu.Unlock()
	if compute == nil {
		return value, false
	}
	value, err := compute()
	return value, err == nil
}

// all is peek for every key. Nothing may call get meanwhile.
func (m *memo[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key := range m.values {
			if value, ok := m.peek(key); ok && !yield(key, value) {
				return
			}
		}
	}
}

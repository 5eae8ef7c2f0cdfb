package parallel

import (
	"iter"
	"sync"
)

// Memo computes a result or an error once for each key, however many goroutines ask. The zero Memo is ready for use.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*result[V]
}

// result is awaited through a channel. With a sync.Once, testing/synctest could not tell that a goroutine waits.
type result[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// Get returns the key's result, from compute if this is the first call.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.values == nil {
		m.values = map[K]*result[V]{}
	}
	r, isKnown := m.values[key]
	if !isKnown {
		r = &result[V]{done: make(chan struct{})}
		m.values[key] = r
	}
	m.mu.Unlock()
	if !isKnown {
		r.value, r.err = compute()
		close(r.done)
	}
	<-r.done
	return r.value, r.err
}

// Peek returns the value for a key that Get has been called with, and waits if the value is still being computed. ok is
// false if the key is unknown or its computation failed.
func (m *Memo[K, V]) Peek(key K) (value V, ok bool) {
	m.mu.Lock()
	r, isKnown := m.values[key]
	m.mu.Unlock()
	if !isKnown {
		return value, false
	}
	<-r.done
	return r.value, r.err == nil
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

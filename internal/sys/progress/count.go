package progress

import (
	"sync"
	"time"
)

// Count reports the progress of a long list of work. Call the function that it returns after each item.
// It prints a line at most every two seconds, so short work prints nothing.
func (l *Log) Count(what string, total int) (oneDone func()) {
	const interval = 2 * time.Second
	var mu sync.Mutex
	done, last := 0, time.Now()
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		if time.Since(last) >= interval {
			last = time.Now()
			l.Info("%s: %d of %d", what, done, total)
		}
	}
}

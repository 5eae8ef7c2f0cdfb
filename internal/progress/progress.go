// Package progress tells a person, or a CI log, what a run is doing.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
)

// Log writes events as lines. It is safe for concurrent use, and a nil Log is silent.
type Log struct {
	mu   sync.Mutex
	out  io.Writer
	said map[string]bool
}

// New returns a Log that writes to out.
func New(out io.Writer) *Log { return &Log{out: out, said: map[string]bool{}} }

// Info reports a step.
func (l *Log) Info(format string, args ...any) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintln(l.out, Plain(fmt.Sprintf(format, args...)))
}

// Warn reports something that the user should mend.
func (l *Log) Warn(format string, args ...any) { l.Once("warning: "+format, args...) }

// Once is Info for what many targets would each report.
func (l *Log) Once(format string, args ...any) {
	if l == nil {
		return
	}
	text := fmt.Sprintf(format, args...)
	l.mu.Lock()
	repeated := l.said[text]
	l.said[text] = true
	l.mu.Unlock()
	if !repeated {
		l.Info("%s", text)
	}
}

// Stage is how far a target has come.
type Stage string

// The stages, in order.
const (
	Waiting   Stage = "waiting"
	Compiling Stage = "compiling"
	Writing   Stage = "writing"
	Done      Stage = "done"
)

// Stage reports that components have come to a stage on a platform.
func (l *Log) Stage(stage Stage, platform, note string, components ...string) {
	const most = 6
	names := components
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(components)-most))
	}
	switch stage {
	case Compiling:
		l.Info("compiling %s for %s", strings.Join(names, ", "), platform)
	case Done:
		l.Info("%s %s: %s", strings.Join(names, ", "), platform, note)
	case Waiting, Writing:
	}
}

// Plain keeps text from a file, a compiler or a server from acting on the
// terminal or on a CI runner, which obeys lines such as "::add-mask::".
func Plain(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		line = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\t' {
				return unicode.ReplacementChar
			}
			return r
		}, line)
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, "::", ": :", 1)
		}
		lines[i] = strings.NewReplacer("##[", "## [", "##vso[", "## vso[").Replace(line)
	}
	return strings.Join(lines, "\n")
}

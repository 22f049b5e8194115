package kit

import (
	"strings"
	"sync"
	"testing"
)

const linesShownOnFailure = 60

// Log keeps what a bridge or a server prints. It is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// newLog returns a log whose end is shown if the test fails.
func newLog(t testing.TB, name string) *Log {
	log := new(Log)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, log.tail())
		}
	})
	return log
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Lines returns the lines that hold all of the given texts.
func (l *Log) Lines(texts ...string) []string {
	var found []string
lines:
	for line := range strings.Lines(l.String()) {
		for _, text := range texts {
			if !strings.Contains(line, text) {
				continue lines
			}
		}
		found = append(found, strings.TrimSuffix(line, "\n"))
	}
	return found
}

func (l *Log) tail() string {
	lines := l.Lines()
	return strings.Join(lines[max(0, len(lines)-linesShownOnFailure):], "\n")
}

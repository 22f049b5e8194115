package admin

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// countPatience keeps a topic of large letters from holding up the other figures.
const countPatience = 1500 * time.Millisecond

// OpenLetters counts the dead letters that nobody has replayed or dismissed.
type OpenLetters struct {
	Count int `json:"count"`
	// Partial means that older letters were not looked at, and may be open too.
	Partial bool           `json:"partial"`
	Newest  *LetterSummary `json:"newest,omitempty"`
}

// newestLetters keeps the end of the dead-letter topic, so that it is read again only when it changes.
type newestLetters struct {
	mu     sync.Mutex
	of     string
	stacks []letterStack
}

// addLetters leaves the figure out if the letters or their states cannot be read.
func (a *Admin) addLetters(ctx context.Context, s *Stats, log *topicLog) {
	ctx, cancel := context.WithTimeout(ctx, countPatience)
	defer cancel()
	stacks, err := a.readNewestLetters(ctx, log)
	if err != nil {
		return
	}
	var open OpenLetters
	var letters []*LetterSummary
	s.Kafka.DeadLetters = 0 // offsets also count the markers of transactions, and what those aborted
	for _, stack := range stacks {
		s.Kafka.DeadLetters += int64(len(stack.letters)) + stack.base - stack.start
		open.Partial = open.Partial || stack.base > stack.start
		for _, l := range stack.letters {
			letters = append(letters, &l)
		}
	}
	if a.fillStates(ctx, letters, true) != nil {
		return
	}
	for _, l := range letters {
		if l.State != LetterOpen {
			continue
		}
		if open.Count++; open.Newest == nil || l.At >= open.Newest.At {
			open.Newest = l
		}
	}
	s.OpenLetters = &open
}

func (a *Admin) readNewestLetters(ctx context.Context, log *topicLog) ([]letterStack, error) {
	n, of := &a.newestLetters, fmt.Sprint(log.ID, log.starts, log.ends)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.of != of {
		stacks, err := a.readStacks(ctx, "", searchedLetters)
		if err != nil {
			return nil, err
		}
		n.of, n.stacks = of, stacks
	}
	return n.stacks, nil
}

package consumer

import (
	"context"
	"sync"
	"time"
)

// delayQueue holds fetch requests until they are due. It has one taker.
type delayQueue struct {
	mu      sync.Mutex
	waiting []*fetchRequest
	added   chan struct{}
}

func newDelayQueue() *delayQueue { return &delayQueue{added: make(chan struct{}, 1)} }

func (q *delayQueue) put(requests ...*fetchRequest) {
	q.mu.Lock()
	q.waiting = append(q.waiting, requests...)
	q.mu.Unlock()
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// take waits for a request to be due and returns all that are, in the order in
// which they were put. It returns none once ctx has ended.
func (q *delayQueue) take(ctx context.Context) []*fetchRequest {
	for ctx.Err() == nil {
		due, wait := q.takeDue()
		if len(due) > 0 {
			return due
		}
		select {
		case <-ctx.Done():
		case <-q.added:
		case <-time.After(wait):
		}
	}
	return nil
}

func (q *delayQueue) takeDue() (due []*fetchRequest, wait time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now, later := time.Now(), q.waiting[:0]
	due, wait = make([]*fetchRequest, 0, len(q.waiting)), time.Hour
	for _, r := range q.waiting {
		if left := r.notBefore.Sub(now); left > 0 {
			later, wait = append(later, r), min(wait, left)
		} else {
			due = append(due, r)
		}
	}
	q.waiting = later
	return due, wait
}

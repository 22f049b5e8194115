package consumer

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// stalledAfter is how long one step of intake may take before the instance is not ready.
const stalledAfter = 5 * time.Second

var (
	errNothingRead = errors.New("no request partition has been read yet")
	errUnwatched   = errors.New("waiting for the shards' owners to take up a new request partition")
)

// steps follows what intake is doing, so that readiness can name what holds it up.
type steps struct {
	mu      sync.Mutex
	started bool // a tick has succeeded
	name    string
	since   time.Time
	failure error // of the step's latest try
}

func (s *steps) begin(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name, s.since, s.failure = name, time.Now(), nil
}

// beginBatch tells a batch that is long work from one that Redis should have answered at once.
func (s *steps) beginBatch(chunks []*chunk) {
	requests, bytes := 0, 0
	for _, c := range chunks {
		requests, bytes = requests+len(c.changes), bytes+c.bytes
	}
	if requests >= shard.BatchLimit || bytes >= shard.BatchBytes {
		s.begin("storing a backlog of requests")
	} else {
		s.begin("waiting for Redis")
	}
}

func (s *steps) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

// stop makes the instance unready, for the given reason, until the next tick.
func (s *steps) stop(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started, s.failure = false, err
}

func (s *steps) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
}

func (s *steps) trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	took := time.Since(s.since)
	switch stalled := s.name != "" && took > stalledAfter; {
	case s.started && !stalled:
		return nil
	case s.failure != nil:
		return s.failure
	case stalled:
		return fmt.Errorf("%s; this step has taken %s", s.name, took.Round(time.Second))
	}
	return errNothingRead
}

// complain gives the log and readiness the same cause.
func (in *intake) complain(complaint string, err error) {
	in.steps.fail(fmt.Errorf("%s: %w", complaint, err))
	in.log.Complain(complaint)(err)
}

func (in *intake) health() error {
	switch {
	case len(in.ledger.partitions) == 0:
		return nil
	case in.full.Load():
		return shard.ErrFull
	}
	return in.steps.trouble()
}

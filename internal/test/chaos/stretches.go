//go:build chaos

package chaos

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// The bounds of a stretch, and of the gap between two.
const shortestStretch, longestStretch = 2500 * time.Millisecond, 5 * time.Second

// stretches holds a target back again and again, whatever the faults do meanwhile.
type stretches struct {
	t      *testing.T
	random *rand.Rand
	// set begins or ends a stretch. It is repeated until it succeeds.
	set func(ctx context.Context, held bool) error

	keeps chan keep
	stop  context.CancelFunc
	ended chan struct{}
	spans []checker.Span
}

// keep asks for a stretch that lasts until release is closed.
type keep struct{ begun, release chan struct{} }

func startStretches(t *testing.T, random *rand.Rand, set func(context.Context, bool) error) *stretches {
	s := &stretches{t: t, random: random, set: set, keeps: make(chan keep), ended: make(chan struct{})}
	ctx, stop := context.WithCancel(t.Context())
	s.stop = stop
	go s.run(ctx)
	t.Cleanup(func() { <-s.ended })
	return s
}

// run begins with a stretch, and ends with the target free.
func (s *stretches) run(ctx context.Context) {
	defer close(s.ended)
	for kept := (*keep)(nil); ctx.Err() == nil && s.turn(true); kept = s.wait(ctx) {
		time.Sleep(time.Millisecond) // which rounds the acknowledgement up
		from := now()
		if kept == nil {
			kept = s.wait(ctx)
		}
		if kept != nil {
			close(kept.begun)
			select {
			case <-kept.release:
			case <-ctx.Done():
			}
		}
		if s.spans = append(s.spans, checker.Span{From: from, To: now()}); !s.turn(false) {
			return
		}
	}
}

// wait lets a stretch or a gap pass, unless a keep cuts it short.
func (s *stretches) wait(ctx context.Context) *keep {
	select {
	case k := <-s.keeps:
		return &k
	case <-time.After(shortestStretch + time.Duration(s.random.Int64N(int64(longestStretch-shortestStretch)))):
	case <-ctx.Done():
	}
	return nil
}

// turn is kit.Retry for a goroutine that may not end the test.
func (s *stretches) turn(held bool) bool {
	ctx, cancel := context.WithTimeout(s.t.Context(), kit.Patience)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		switch err := s.set(ctx, held); {
		case err == nil:
			return true
		case s.t.Context().Err() != nil:
			return false
		case ctx.Err() != nil:
			s.t.Errorf("could not hold or free a target: %v", err)
			return false
		}
	}
}

// keep returns once the target is held, and it stays so until the result is called.
func (s *stretches) keep() (release func()) {
	k := keep{make(chan struct{}), make(chan struct{})}
	select {
	case s.keeps <- k:
	case <-s.ended:
	}
	select {
	case <-k.begun:
	case <-s.ended:
	}
	return func() { close(k.release) }
}

// finish frees the target for good, and returns when it was held.
func (s *stretches) finish() []checker.Span {
	s.stop()
	<-s.ended
	return s.spans
}

package auth

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errDown = errors.New("down")

// source gives the number of each fetch as its credential. These tests run in simulated time.
type source struct {
	cache[int64]
	fetches    atomic.Int64
	down, hung atomic.Bool
}

func newSource(lifetime time.Duration) *source {
	s := new(source)
	s.silence = &Error{"silent", "wait"}
	s.fetch = func(ctx context.Context) (_ int64, expiry time.Time, _ error) {
		number := s.fetches.Add(1)
		if s.hung.Load() {
			<-ctx.Done()
		}
		if s.down.Load() || ctx.Err() != nil {
			return 0, expiry, errDown
		}
		if lifetime != 0 {
			expiry = time.Now().Add(lifetime)
		}
		return number, expiry, nil
	}
	return s
}

func (s *source) expectAfter(t *testing.T, wait time.Duration, want int64, wantErr error) {
	t.Helper()
	time.Sleep(wait)
	if got, err := s.get(t.Context()); got != want || !errors.Is(err, wantErr) {
		t.Errorf("got %d and %v, want %d and %v", got, err, want, wantErr)
	}
}

func TestLoginsShareACredentialForHalfItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource(time.Hour)
		var logins sync.WaitGroup
		for range 20 {
			logins.Go(func() { s.expectAfter(t, 0, 1, nil) })
		}
		logins.Wait()
		s.expectAfter(t, 29*time.Minute, 1, nil)
		s.expectAfter(t, 2*time.Minute, 2, nil)
	})
}

func TestAnOutageShowsOnlyOnceTheCredentialHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource(time.Hour)
		s.expectAfter(t, 0, 1, nil)
		s.down.Store(true)
		s.expectAfter(t, 59*time.Minute, 1, nil)
		s.expectAfter(t, 2*time.Minute, 0, errDown)
		for range 100 {
			s.expectAfter(t, time.Millisecond, 0, errDown) // and none of these is a fetch
		}
		s.down.Store(false)
		s.expectAfter(t, fetchPause, 4, nil)
	})
}

func TestAHungIssuerHoldsNoLoginForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource(time.Hour)
		s.expectAfter(t, 0, 1, nil)
		s.hung.Store(true)
		time.Sleep(45 * time.Minute)
		began := time.Now()
		s.expectAfter(t, 0, 1, nil)
		s.expectAfter(t, 0, 1, nil)
		if waited := time.Since(began); waited != sparedWait {
			t.Errorf("two logins with a valid credential waited for %v", waited)
		}

		first := newSource(time.Hour)
		first.hung.Store(true)
		first.expectAfter(t, 0, 0, first.silence)
		time.Sleep(fetchTimeout)
	})
}

func TestARefusedCredentialIsReplacedEarlyButNotAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource(time.Hour)
		s.expectAfter(t, 0, 1, nil)
		s.doubt()
		s.expectAfter(t, doubtedLife/2, 1, nil)
		s.expectAfter(t, doubtedLife/2, 2, nil)
		s.expectAfter(t, 2*doubtedLife, 2, nil)
	})
}

func TestACredentialThatTellsNoExpiryIsFetchedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource(0)
		s.expectAfter(t, 0, 1, nil)
		s.expectAfter(t, doubtedLife/2, 1, nil)
		s.expectAfter(t, doubtedLife, 2, nil)
	})
}

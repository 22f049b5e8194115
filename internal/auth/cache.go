package auth

import (
	"cmp"
	"context"
	"sync"
	"time"
)

const (
	fetchTimeout = 15 * time.Second
	// fetchPause keeps many connections that retry from flooding the issuer.
	fetchPause = time.Second
	// longestWait is below a dial's timeouts, so that a silent issuer is named and not taken for a silent broker.
	longestWait = 2500 * time.Millisecond
	// sparedWait is how long a fetch may hold up the logins that still have a credential to use.
	sparedWait = 500 * time.Millisecond
	// doubtedLife is how long a credential is kept that tells no expiry, or that a broker has refused.
	// Replacing it sooner would use up an issuer's quota when the fault is the broker's settings.
	doubtedLife = 30 * time.Second
)

// cache shares one expiring credential among all connections. The first login after half its life
// fetches the next, and while that fails the old one is used until it expires.
type cache[T any] struct {
	// fetch is called by one goroutine at a time. A zero expiry is an unknown one.
	fetch func(context.Context) (value T, expiry time.Time, err error)
	// silence is the error of a login that fetch has kept waiting.
	silence *Error

	mu                       sync.Mutex
	value                    T
	fetched, replace, expiry time.Time
	failure                  error // of the last fetch
	began, ended             time.Time
	fetching                 chan struct{} // nil between fetches
}

func (c *cache[T]) get(ctx context.Context) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	done, spareAt := c.refresh()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(time.Until(spareAt)):
			if value, err := c.current(); err == nil {
				return value, nil
			}
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
	}
	return c.current()
}

// refresh starts a fetch if one is due, and returns the channel of the one under way, if any.
func (c *cache[T]) refresh() (done <-chan struct{}, spareAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); c.fetching == nil && !now.Before(c.replace) && now.Sub(c.ended) >= fetchPause {
		c.fetching, c.began = make(chan struct{}), now
		go c.fetchOnce()
	}
	return c.fetching, c.began.Add(sparedWait)
}

// fetchOnce outlives the login that started it, so that a slow issuer's answer serves the next.
func (c *cache[T]) fetchOnce() {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	value, expiry, err := c.fetch(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if err == nil {
		c.value, c.fetched, c.expiry, c.replace = value, now, expiry, now.Add(expiry.Sub(now)/2)
		if expiry.IsZero() {
			c.replace = now.Add(doubtedLife)
		}
	}
	close(c.fetching)
	c.fetching, c.failure, c.ended = nil, err, now
}

func (c *cache[T]) current() (value T, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// What has only just been issued is the best to be had, and the broker may judge it.
	justIssued := c.fetching == nil && c.failure == nil
	if !c.fetched.IsZero() && (justIssued || c.expiry.IsZero() || time.Now().Before(c.expiry)) {
		return c.value, nil
	}
	return value, cmp.Or(c.failure, error(c.silence))
}

// doubt has the credential replaced early, since its issuer may have revoked it or changed its keys.
func (c *cache[T]) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if early := c.fetched.Add(doubtedLife); early.Before(c.replace) {
		c.replace = early
	}
}

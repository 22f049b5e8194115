package delaystore

import (
	"context"
	"time"
)

var lockScript = loadScript("lock")

// Lock takes or renews a lock of the whole deployment, and reports false if another holds it. Holding it for 0 gives it up.
func (s *Store) Lock(ctx context.Context, name, holder string, holdFor time.Duration) (bool, error) {
	c := s.runOne(ctx, lockScript, call{lanes: []string{locksHash}, args: []any{name, holder, holdFor.Milliseconds()}})
	return c.reply.bool(0), c.err
}

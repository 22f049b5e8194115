package delaystore

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// pinLasts is how long a pin outlives a snapshot that has died or hangs.
const pinLasts = 30 * time.Second

var (
	pinScript   = loadScript("pin", "counts")
	savedScript = loadScript("saved")
)

// Pin begins a snapshot of a shard that has the given owner. A scan is fit for the snapshot
// if Renew succeeds after it, for which it has to be called every few seconds.
func (s *Store) Pin(ctx context.Context, n int, owner string) (shard.Pin, error) {
	pin := shard.Pin{Shard: n, Owner: owner, Token: rand.Text()[:12]}
	c := s.runOne(ctx, pinScript, call{shard: n, args: []any{owner, pin.Token, true, pinLasts.Milliseconds()}})
	if err := c.refusal(shard.ErrFenced); err != nil {
		return pin, err
	}
	var status shard.Status
	fields := c.reply.list(2).pairs()
	err := parseState(&status, fields)
	pin.At, pin.Checkpoints, pin.Journal = c.reply.int(1), status.Checkpoints, status.Journal
	pin.Horizon, _ = strconv.ParseInt(fields["horizon"], 10, 64) // absent means 0
	return pin, err
}

// Renew fails unless the pin has held all along, in a shard that has lost nothing and has the same owner.
func (s *Store) Renew(ctx context.Context, pin shard.Pin) error { return s.setPin(ctx, pin, pinLasts) }

// Unpin gives a snapshot up.
func (s *Store) Unpin(ctx context.Context, pin shard.Pin) error { return s.setPin(ctx, pin, 0) }

func (s *Store) setPin(ctx context.Context, pin shard.Pin, lasts time.Duration) error {
	c := s.runOne(ctx, pinScript, call{shard: pin.Shard, args: []any{pin.Owner, pin.Token, false, lasts.Milliseconds()}})
	return c.refusal(shard.ErrFenced)
}

// NoteSaved ends a snapshot that is whole in Kafka.
func (s *Store) NoteSaved(ctx context.Context, pin shard.Pin) error {
	c := s.runOne(ctx, savedScript, call{shard: pin.Shard, args: []any{pin.Token, pin.At}})
	return c.refusal(shard.ErrFenced)
}

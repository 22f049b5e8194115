package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

func (k *Keeper) rebuild(ctx context.Context, a shard.Assignment, n int) error {
	r := &Restorer{Store: k.store, Log: k.log, Shard: n}
	var snapshot statetopic.Manifest
	var saved shard.Saved
	err := bounded(ctx, k.sifting, func() (err error) {
		if snapshot, saved, err = k.choose(ctx, n); err != nil {
			return fmt.Errorf("read the state topic: %w", err)
		}
		if r.Marks, err = a.Group.Marks(ctx); err != nil {
			return err
		}
		r.From = snapshot.Contents
		return r.Begin(ctx, a.Watched)
	})
	if err == nil && snapshot.Entries > 0 {
		err = bounded(ctx, k.loading, func() error {
			return r.Load(ctx, func(yield func(shard.Raw) error) error { return k.read(ctx, snapshot, yield) })
		})
	}
	if err == nil {
		err = r.Open(ctx, saved)
	}
	if errors.Is(err, shard.ErrFenced) || errors.Is(err, shard.ErrRebuilding) {
		return nil // the next look shows whether it is to be done again
	}
	return err
}

func bounded(ctx context.Context, stage *semaphore.Weighted, work func() error) error {
	if err := stage.Acquire(ctx, 1); err != nil {
		return err
	}
	defer stage.Release(1)
	return work()
}

// choose reads shard n's snapshots through, from the newest, until one proves whole. It returns the zero value if none does.
func (k *Keeper) choose(ctx context.Context, n int) (statetopic.Manifest, shard.Saved, error) {
	var none statetopic.Manifest
	all, err := k.state.Snapshots(ctx)
	if err != nil {
		return none, shard.Saved{}, err
	}
	saved, anyFailed := shard.Saved{ID: all[n].Newest().ID}, false
	for _, m := range all[n] {
		if m.Flaw == "" {
			err := k.state.ReadSnapshot(ctx, m, io.Discard)
			if err == nil {
				saved.At = m.At
				return m, saved, nil
			}
			if !errors.Is(err, statetopic.ErrFlawed) {
				return none, saved, err
			}
			m.Flaw, anyFailed = err.Error(), true
		}
		k.log.Warn("passing over a snapshot for the one before", zap.Int("shard", n), zap.String("snapshot", m.ID), zap.String("reason", m.Flaw))
	}
	if anyFailed {
		k.log.Warn("a shard has no whole snapshot, so it is rebuilt from the request topics alone", zap.Int("shard", n))
	}
	return none, saved, nil
}

// read passes each of a snapshot's records to yield.
func (k *Keeper) read(ctx context.Context, snapshot statetopic.Manifest, yield func(shard.Raw) error) error {
	stream, feed := io.Pipe()
	var reading errgroup.Group
	reading.Go(func() error { return feed.CloseWithError(k.state.ReadSnapshot(ctx, snapshot, feed)) })
	defer reading.Wait() //nolint:errcheck // the pipe carries the error
	defer stream.Close()
	return decode(stream, yield)
}

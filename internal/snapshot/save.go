package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	// surveyInterval is how soon a change to the topics' settings, or a lost snapshot, is noticed.
	surveyInterval = 15 * time.Second
	renewInterval  = time.Second
	// A scan rests this many times as long as it works, so that delivery hardly notices it.
	restFactor  = 3
	tidyTimeout = time.Second
)

// saver takes one generation's snapshots, one at a time.
type saver struct {
	*Keeper
	assignment shard.Assignment

	surveyedAt time.Time
	logs       logs
	surveyed   bool // whether trimmed and snapshots are as of then
	trimmed    func(statetopic.Manifest) bool
	snapshots  [entry.Shards]statetopic.Snapshots
	held       holdings // at the last look
	failures   int
}

// saveDue takes the statuses of all shards.
func (s *saver) saveDue(ctx context.Context, statuses []shard.Status) (err error) {
	defer func() {
		if s.failures++; err == nil {
			s.failures = 0
		} else {
			backoff.Sleep(ctx, backoff.After(s.failures))
		}
	}()
	if time.Since(s.surveyedAt) >= min(surveyInterval, s.every) {
		s.logs, s.surveyedAt, s.surveyed = s.readLogs(ctx, s.assignment), time.Now(), false
	}
	if !s.state.On() {
		return nil // its writer says why
	}
	if !s.surveyed {
		if err := s.survey(ctx); err != nil {
			return err
		}
	}
	s.held = s.held.next(statuses)
	for _, n := range s.assignment.Shards {
		if s.isDue(n, &statuses[n]) {
			// Another owner, a rollback or a rebuild is no fault of the snapshot's. The next look starts afresh.
			if failure := s.save(ctx, n); failure != nil && !errors.Is(failure, shard.ErrFenced) && !shard.IsClosed(failure) {
				err = fmt.Errorf("shard %d: %w", n, failure) // the others may have another partition
			}
		}
	}
	return err
}

func (s *saver) reread(ctx context.Context) error {
	snapshots, err := s.state.Snapshots(ctx)
	if err == nil {
		s.snapshots = snapshots
	}
	return err
}

func (s *saver) survey(ctx context.Context) error {
	if err := s.reread(ctx); err != nil {
		return err
	}
	trimmed, err := s.state.Trimmed(ctx)
	if err == nil {
		s.trimmed, s.surveyed = trimmed, true
	}
	return err
}

func (s *saver) isDue(n int, status *shard.Status) bool {
	return status.Owner != "" && !status.Outdated && (due(status, s.snapshots[n].Newest(), s.held, s.logs, s.every) || s.trimmed(s.snapshots[n].Newest()))
}

// save takes a snapshot of shard n, unless the shard lacks something that is known to have been stored.
func (s *saver) save(ctx context.Context, n int) error {
	marks, err := s.assignment.Group.Marks(ctx)
	if err == nil {
		err = s.reread(ctx)
	}
	var statuses []shard.Status
	if err == nil {
		statuses, err = s.store.Status(ctx, n)
	}
	if err != nil || !s.isDue(n, &statuses[0]) || s.lacksRequests(n, &statuses[0], marks) {
		return err
	}
	if err := s.assignment.Group.Confirm(ctx); err != nil {
		return errors.Join(shard.ErrFenced, err)
	}

	began, status := time.Now(), statuses[0]
	pin, err := s.store.Pin(ctx, n, status.Owner)
	if err != nil {
		return err
	}
	// Redis may have gone back since the look at it.
	if status.Checkpoints = pin.Checkpoints; s.lacksRequests(n, &status, marks) {
		return s.store.Unpin(ctx, pin)
	}
	entries, err := s.write(ctx, pin, &status)
	if err != nil {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		_ = s.store.Unpin(tidy, pin) // it lapses anyway
		return err
	}
	s.metrics.Snapshots.Inc()
	s.log.Debug("took a snapshot", zap.Int("shard", n), zap.Int64("entries", entries), zap.Duration("took", time.Since(began)))
	return errors.Join(s.store.NoteSaved(ctx, pin), s.reread(ctx))
}

// lacksRequests reports whether the shard is still to be brought up to its marks or its newest snapshot.
func (s *saver) lacksRequests(n int, status *shard.Status, marks map[entry.Source]entry.Marks) bool {
	for _, w := range s.assignment.Watched {
		if checkpoint := status.Checkpoints[w.Source]; checkpoint.Offset < marks[w.Source].Offset {
			return true
		}
	}
	return len(status.Checkpoints) == 0 || shortfall(status, s.snapshots[n].Newest()) != nil
}

func (s *saver) write(ctx context.Context, pin shard.Pin, status *shard.Status) (entries int64, err error) {
	w, err := s.state.BeginSnapshot(ctx, pin.Shard, pin.Token)
	if err != nil {
		return 0, err
	}
	// An owner that was paused before it began must not delete what its successor is writing.
	if err = s.store.Renew(ctx, pin); err == nil {
		err = w.Prune(ctx, func(m statetopic.Manifest) bool {
			return s.trimmed(m) || m.ID == status.Saved.ID && m.At != status.Saved.At // a rebuild has passed it over
		})
	}
	if err == nil {
		entries, err = s.copyShard(ctx, pin, w)
	}
	if err == nil {
		err = w.Flush(ctx)
	}
	if err == nil {
		err = s.store.Renew(ctx, pin)
	}
	if err != nil {
		if ctx.Err() == nil {
			_ = w.Discard(ctx) // or the next snapshot does
		}
		return 0, err
	}
	// Unless the one before is the same, another is to follow.
	changed := status.UnsavedSince != 0 || status.Saved.At != s.snapshots[pin.Shard].Newest().At || status.Saved.At == 0
	return entries, w.Commit(ctx, statetopic.Contents{At: pin.At, Entries: entries, Horizon: pin.Horizon, Changed: changed, Checkpoints: pin.Checkpoints, Journal: pin.Journal})
}

func (s *saver) copyShard(ctx context.Context, pin shard.Pin, w *statetopic.SnapshotWriter) (entries int64, err error) {
	out := newEncoder(func(p []byte) error { return w.Append(ctx, p) })
	var outline entry.Stored
	renewedAt, restedAt := time.Now(), time.Now()
	copyPage := func(page []shard.Raw) error {
		// Waiting for Kafka is rest already.
		worked := time.Since(restedAt)
		for _, raw := range page {
			if err := outline.DecodeOutline(raw.ID, raw.Data, raw.Route); errors.Is(err, entry.ErrNewerFormat) {
				return err
			} else if err != nil {
				// It must not take the place of a sound copy.
				return errors.Join(shard.ErrRebuilding, s.store.Distrust(ctx, pin.Shard, true))
			}
			if err := out.add(raw); err != nil {
				return err
			}
		}
		if entries += int64(len(page)); time.Since(renewedAt) >= renewInterval {
			renewedAt = time.Now()
			if err := s.store.Renew(ctx, pin); err != nil {
				return err
			}
		}
		if entries > shard.BatchLimit && !backoff.Sleep(ctx, min((1+restFactor)*worked, renewInterval/10)-time.Since(restedAt)) {
			return ctx.Err()
		}
		restedAt = time.Now()
		return nil
	}
	if err = s.store.Scan(ctx, pin.Shard, copyPage); err == nil {
		err = s.store.ScanNotes(ctx, pin.Shard, copyPage)
	}
	if err != nil {
		return 0, err
	}
	return entries, out.close()
}

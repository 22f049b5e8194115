package admin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/doubts"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Summary is a pending schedule without its message.
type Summary struct {
	ID     Bytes   `json:"id"`
	Target string  `json:"target"`
	Due    Instant `json:"due"`
	// FiresAt is Due with its jitter, or the next attempt after a failure.
	FiresAt   Instant  `json:"fires_at"`
	Run       int64    `json:"run"`
	Loop      *Loop    `json:"loop,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	LastError string   `json:"last_error,omitempty"`
	// DeadLetter marks a refused request on its way to the dead-letter topic.
	DeadLetter  bool    `json:"dead_letter,omitempty"`
	RequestedAt Instant `json:"requested_at"`
	Source      string  `json:"source"`
	// Revision changes when the schedule is replaced, but not as a loop goes on.
	Revision string `json:"revision"`
}

// Schedule is all that is known of a pending schedule.
type Schedule struct {
	Summary
	Now         Instant   `json:"now"`
	Next        []Instant `json:"next"`
	Partition   *int32    `json:"partition,omitempty"`
	Jitter      string    `json:"jitter,omitempty"`
	ExpireAfter string    `json:"expire_after,omitempty"`
	Key         Bytes     `json:"key"`
	Headers     []Header  `json:"headers"`
	Value       Bytes     `json:"value"`
}

// Get returns the schedule that is pending under id.
func (a *Admin) Get(ctx context.Context, id string) (Schedule, error) {
	found, err := a.pending(ctx, id)
	if err != nil {
		return Schedule{}, err
	}
	e := &found.Entry.Entry
	return Schedule{
		Summary: a.summarise(e, found.Trouble, found.Now), Now: Instant(found.Now),
		Next:      dueTimes(e.Loop, occurrenceOf(e), time.UnixMilli(found.Now)),
		Partition: partitionOf(e), Jitter: spell(jitterOf(e)), ExpireAfter: spell(expiryOf(e)),
		Key: e.Key, Headers: copyHeaders(e.Headers), Value: e.Value,
	}, nil
}

// IsPending is false also if Redis does not say at once.
func (a *Admin) IsPending(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	found, err := a.store.Lookup(ctx, id)
	return err == nil && found.Entry != nil && found.Entry.Kind == entry.Schedule
}

// pending is a lookup that fails, with what is known of the id, unless it finds a schedule.
func (a *Admin) pending(ctx context.Context, id string) (shard.Found, error) {
	found, err := a.store.Lookup(ctx, id)
	if err == nil && (found.Entry == nil || found.Entry.Kind != entry.Schedule) {
		if err = a.checkWhole(ctx, entry.ShardOf(id)); err == nil {
			found, err = a.store.Lookup(ctx, id) // a rebuild may have ended since the first
		}
	}
	switch {
	case err != nil:
	case found.Closed:
		err = errBeingRebuilt
	case found.Entry == nil:
		err = a.notPending(ctx, id, "it may have been delivered, cancelled or dead-lettered, or never requested, or its request has not been read yet")
	case found.Entry.Kind == entry.Cancel:
		// A cancel leaves the same tombstone whether or not anything was pending.
		err = a.notPending(ctx, id, "the last request read for it is a cancel of "+Instant(found.Entry.Timestamp).String()+", which may or may not have stopped a message")
	case found.Entry.Kind == entry.Finished:
		// In a rebuild this also stands for a schedule whose cancel is still to be read again.
		err = a.notPending(ctx, id, "the last request read for it is a schedule of "+Instant(found.Entry.Timestamp).String()+", which was delivered, dead-lettered or cancelled")
	}
	return found, err
}

func (a *Admin) notPending(ctx context.Context, id, known string) error {
	if twin := doubts.Twin(id); a.IsPending(ctx, twin) {
		known += fmt.Sprintf(". But %.258q is pending: quotes are part of an id, and Spring's JSON mapper puts them around a UUID", twin)
	}
	if a.settings.EventsTopic != settings.NoTopic {
		known += ". Its history says what happened: see bridge history, or GET /api/v1/schedules/{id}/history"
	}
	return refuse(CodeNotFound, "%.256q is not pending: %s", id, known)
}

// unchanged is pending for an action that must not undo a later request. The revision may be empty.
func (a *Admin) unchanged(ctx context.Context, id, revision string) (shard.Found, error) {
	found, err := a.pending(ctx, id)
	switch {
	case err != nil:
		return found, err
	case revision != "" && revision != revisionOf(&found.Entry.Entry):
		return found, refuse(CodeChanged, "%q has been replaced since it was loaded; look at it again", id)
	}
	return found, a.checkNothingUnread(ctx, &found.Entry.Entry, found.Checkpoints)
}

func (a *Admin) summarise(e *entry.Entry, trouble shard.Trouble, now int64) Summary {
	firesAt := e.FireAt()
	if firesAt > now {
		trouble.Error = "" // it is that of earlier messages
	}
	return Summary{
		ID: Bytes(e.ID), Target: cmp.Or(e.Target, a.settings.DeadLetterTopic), DeadLetter: e.Target == "",
		Due: Instant(e.Due), FiresAt: Instant(max(firesAt, trouble.RetryAt)), Run: e.Run, Loop: describeLoop(e.Loop), Labels: e.EachLabel(), LastError: trouble.Error,
		RequestedAt: Instant(e.Timestamp), Source: string(e.AppendSource(nil)), Revision: revisionOf(e),
	}
}

func revisionOf(e *entry.Entry) string {
	return e.Source.String() + "." + strconv.FormatInt(e.Offset, 10)
}

func occurrenceOf(e *entry.Entry) delay.Occurrence {
	return delay.Occurrence{Due: time.UnixMilli(e.Due), Run: e.Run}
}

func jitterOf(e *entry.Entry) time.Duration { return time.Duration(e.Jitter) * time.Millisecond }

func expiryOf(e *entry.Entry) time.Duration { return time.Duration(e.ExpireAfter) * time.Millisecond }

func partitionOf(e *entry.Entry) *int32 {
	if e.Partition == delay.AnyPartition {
		return nil
	}
	return &e.Partition
}

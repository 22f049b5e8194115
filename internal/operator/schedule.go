package operator

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Summary is a pending schedule without its message.
type Summary struct {
	ID     Bytes   `json:"id"`
	Target string  `json:"target"`
	Due    Instant `json:"due"`
	// FiresAt is Due with its jitter, or the next attempt after a failure.
	FiresAt   Instant `json:"fires_at"`
	Run       int64   `json:"run"`
	Loop      *Loop   `json:"loop,omitempty"`
	LastError string  `json:"last_error,omitempty"`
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
	Now       Instant   `json:"now"`
	Next      []Instant `json:"next"`
	Partition *int32    `json:"partition,omitempty"`
	Jitter    string    `json:"jitter,omitempty"`
	Key       Bytes     `json:"key"`
	Headers   []Header  `json:"headers"`
	Value     Bytes     `json:"value"`
}

// Get returns the schedule that is pending under id.
func (o *Operator) Get(ctx context.Context, id string) (Schedule, error) {
	found, err := o.pending(ctx, id)
	if err != nil {
		return Schedule{}, err
	}
	e := &found.Entry.Entry
	return Schedule{
		Summary: o.summarise(e, found.At), Now: Instant(found.Now),
		Next:      dueTimes(e.Loop, occurrenceOf(e), time.UnixMilli(found.Now)),
		Partition: partitionOf(e), Jitter: spell(jitterOf(e)),
		Key: e.Key, Headers: copyHeaders(e.Headers), Value: e.Value,
	}, nil
}

// pending is a lookup that fails, with what is known of the id, unless it finds a schedule.
func (o *Operator) pending(ctx context.Context, id string) (shard.Found, error) {
	found, err := o.store.Lookup(ctx, id)
	switch {
	case err != nil:
	case found.Entry == nil:
		err = refuse(CodeNotFound, "%.256q is not pending: it was delivered, cancelled or refused, or its request has not been read yet", id)
	case found.Entry.Kind == entry.Cancel:
		err = refuse(CodeNotFound, "%q was cancelled at %s", id, Instant(found.Entry.Timestamp))
	case found.Entry.Kind == entry.Finished:
		err = refuse(CodeNotFound, "%q, requested at %s, has finished", id, Instant(found.Entry.Timestamp))
	}
	return found, err
}

func (o *Operator) summarise(e *entry.Entry, firesAt int64) Summary {
	return Summary{
		ID: Bytes(e.ID), Target: cmp.Or(e.Target, o.settings.DeadLetterTopic), DeadLetter: e.Target == "",
		Due: Instant(e.Due), FiresAt: Instant(firesAt), Run: e.Run, Loop: describeLoop(e.Loop), LastError: e.LastError,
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

func partitionOf(e *entry.Entry) *int32 {
	if e.Partition == delay.AnyPartition {
		return nil
	}
	return &e.Partition
}

package operator

import (
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/etf1"
)

// Move names a schedule's new time, by exactly one of Now, For and Until.
type Move struct {
	Now      bool    `json:"now"`
	For      Spelled `json:"for"`
	Until    Spelled `json:"until"`
	Timezone Spelled `json:"timezone"` // of an Until with no offset
	// Revision, if given, is that of the schedule as the caller saw it.
	Revision string `json:"revision"`
}

// Move replaces a pending schedule by the same message at another time. A loop keeps what is left
// of it. Now leaves a loop as it is and sends one extra copy, since running a daily job by hand
// should not shift every later day.
func (o *Operator) Move(ctx context.Context, id string, m Move) (Receipt, error) {
	due, err := m.due(time.Now())
	if err != nil {
		return Receipt{}, err
	}
	found, err := o.pending(ctx, id)
	if err != nil {
		return Receipt{}, err
	}
	e := &found.Entry.Entry
	switch {
	case e.Target == "":
		return Receipt{}, refuse(CodeBadRequest, "%q is a dead letter on its way to the dead-letter topic; replay it from there", id)
	case m.Revision != "" && m.Revision != revisionOf(e):
		return Receipt{}, refuse(CodeChanged, "%q has been replaced since it was loaded; look at it again", id)
	case m.Now && found.At <= found.Now:
		return Receipt{}, refuse(CodeChanged, "%q is due already, and goes out as soon as it can", id)
	}
	if err := o.checkNothingUnread(ctx, id, found.Checkpoints); err != nil {
		return Receipt{}, err
	}

	if slices.Contains(o.settings.ETF1Topics, e.RequestTopic) {
		return o.moveETF1(ctx, e, due)
	}
	message, err := moved(e, due, m.Now)
	if err != nil {
		return Receipt{}, err
	}
	return o.send(ctx, message, o.besideEntry(e))
}

// due is never past, or a loop would make up for occurrences that it never had.
func (m *Move) due(now time.Time) (time.Time, error) {
	if m.Now == (m.For != "" || m.Until != "") {
		return now, refuse(CodeBadRequest, "give exactly one of now, for and until")
	}
	if m.Now {
		return now, nil
	}
	message, err := (&Request{Target: "any", For: m.For, Until: m.Until, Timezone: m.Timezone}).message()
	if err != nil {
		return now, err
	}
	request, err := delay.Parse(message.Headers, now)
	if err != nil || request.Due.Before(now) {
		return now, err
	}
	return request.Due, nil
}

func moved(e *entry.Entry, due time.Time, atOnce bool) (kafka.Message, error) {
	message := delay.Message{Target: e.Target, ID: e.ID, Key: e.Key, Value: e.Value, Headers: e.Headers, Partition: partitionOf(e)}
	rest, repeats := remainder(e.Loop, occurrenceOf(e), due)
	if atOnce {
		if repeats {
			const keptOfID = 200
			message.ID = e.ID[:min(len(e.ID), keptOfID)] + "-extra-" + randomSuffix()
		}
		return message.After(0)
	}
	message.Jitter = jitterOf(e)
	if repeats {
		return message.Repeat(rest)
	}
	return message.At(due)
}

// moveETF1 answers in the request's own dialect, so that the delivery keeps its headers and partition.
func (o *Operator) moveETF1(ctx context.Context, e *entry.Entry, due time.Time) (Receipt, error) {
	now := time.Now()
	message := kafka.Message{Key: []byte(e.ID), Value: e.Value, Headers: etf1.WithEpoch(e.Headers, due)}
	request, _, err := etf1.Parse(message.Key, message.Value, message.Headers, now)
	if err == nil {
		err = o.settings.CheckTarget(request.Target)
	}
	if err != nil {
		return Receipt{}, err
	}
	return o.publish(ctx, message, destination{e.RequestTopic, int32(e.Source.Partition)}, request, now)
}

package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/etf1"
)

// Move names a schedule's new time, by exactly one of Now, For, Until and LaterBy.
type Move struct {
	Now   bool    `json:"now"`
	For   Spelled `json:"for"`
	Until Spelled `json:"until"`
	// LaterBy is a wait from the next due time.
	LaterBy  Spelled `json:"later_by"`
	Timezone Spelled `json:"timezone"` // of an Until with no offset
	// Revision, if given, is that of the schedule as the caller saw it.
	Revision string `json:"revision"`
	// Call, if given, is the same for each try of one call. It keeps a loop from getting two extra copies.
	Call string `json:"-"`
}

// Move replaces a pending schedule by the same message at another time. A loop keeps what is left
// of it. Now leaves a loop as it is and sends one extra copy, since running a daily job by hand
// should not shift every later day.
func (a *Admin) Move(ctx context.Context, id string, m Move) (Receipt, error) {
	r, err := a.prepareMove(ctx, id, m)
	switch {
	case err != nil:
		return Receipt{}, err
	case r.etf1 != nil:
		return a.publish(ctx, r.message, *r.etf1, r.request, r.now)
	}
	return a.send(ctx, r.message)
}

// PreviewMove says when the schedule would be due after a move, and sends nothing.
func (a *Admin) PreviewMove(ctx context.Context, id string, m Move) (Plan, error) {
	r, err := a.prepareMove(ctx, id, m)
	if err != nil {
		return Plan{}, err
	}
	return planOf(r.request, r.now), nil
}

// moveRequest is the record that makes a move, and how it reads at now.
type moveRequest struct {
	message kafka.Message
	request delay.Request
	now     time.Time
	etf1    *Place // nil for a native request
}

func (a *Admin) prepareMove(ctx context.Context, id string, m Move) (r moveRequest, err error) {
	r.now = time.Now()
	due, err := m.due(r.now, r.now)
	if err != nil {
		return r, err
	}
	found, err := a.unchanged(ctx, id, m.Revision)
	if err != nil {
		return r, err
	}
	e, inETF1 := &found.Entry.Entry, slices.Contains(a.settings.ETF1Topics, found.Entry.RequestTopic)
	switch {
	case e.Target == "":
		return r, refuse(CodeBadRequest, "%q is a dead letter on its way to the dead-letter topic; replay it from there", id)
	case e.ETF1 && !inETF1:
		return r, refuse(CodeBadRequest, "%q is an etf1 message whose request is in none of BRIDGE_ETF1_TOPICS, so a move would lose its scheduler-* headers and its partition; have its producer send it again", id)
	case m.Now && max(e.FireAt(), found.Trouble.RetryAt) <= found.Now:
		return r, refuse(CodeChanged, "%q is due already, and goes out as soon as it can", id)
	case m.LaterBy != "":
		if due, err = m.due(time.UnixMilli(e.Due), r.now); err != nil {
			return r, err
		}
	}

	if inETF1 {
		// In the request's own dialect, so that the delivery keeps its headers and partition.
		r.message, r.etf1 = kafka.Message{Key: []byte(e.ID), Value: e.Value, Headers: etf1.WithEpoch(e.Headers, due)}, &Place{e.RequestTopic, int32(e.Source.Partition), true}
		if r.request, _, err = etf1.Parse(r.message.Key, r.message.Value, r.message.Headers, r.now); err == nil {
			err = a.settings.CheckTarget(r.request.Target)
		}
	} else if r.message, err = moved(e, due, &m); err == nil {
		r.request, err = Check(a.settings, r.message, r.now)
	}
	return r, err
}

// due counts a wait from the given time. It is never past, or a loop would make up for occurrences that it never had.
func (m *Move) due(from, now time.Time) (time.Time, error) {
	if m.Now == (m.For != "" || m.Until != "" || m.LaterBy != "") || m.LaterBy != "" && m.For+m.Until != "" {
		return now, refuse(CodeBadRequest, "give exactly one of now, for, until and later_by")
	}
	if m.Now {
		return now, nil
	}
	message, err := (&Request{Target: "any", For: m.For + m.LaterBy, Until: m.Until, Timezone: m.Timezone}).message()
	if err != nil {
		return now, err
	}
	request, err := delay.Parse(message.Headers, from)
	if err == nil && m.LaterBy != "" && !request.Due.After(from) {
		err = refuse(CodeBadRequest, "%.64q is not later; to move it earlier, give the new time or a wait from now", m.LaterBy)
	}
	if err != nil || request.Due.Before(now) {
		return now, err
	}
	return request.Due, nil
}

func moved(e *entry.Entry, due time.Time, m *Move) (kafka.Message, error) {
	message := delay.Message{Target: e.Target, ID: e.ID, Key: e.Key, Value: e.Value, Headers: e.Headers, Partition: partitionOf(e)}
	message.ExpireAfter, message.Labels = expiryOf(e), e.EachLabel()
	rest, repeats := remainder(e.Loop, occurrenceOf(e), due)
	if m.Now {
		if repeats {
			const keptOfID = 200
			message.ID = fmt.Sprintf("%s-extra-%.8x", e.ID[:min(len(e.ID), keptOfID)], sha256.Sum256([]byte(cmp.Or(m.Call, randomSuffix()))))
		}
		if repeats && m.Call != "" {
			message.UniqueFor = repliesKeptFor
		}
		return message.After(0)
	}
	message.Jitter = jitterOf(e)
	if !repeats {
		return message.At(due)
	}
	record, err := message.Repeat(rest)
	if err != nil || rest.Months == 0 {
		return record, err
	}
	rule, err := movedMonthly(e.Loop, due)
	every := slices.IndexFunc(record.Headers, func(h kafka.Header) bool { return h.Key == delay.HeaderEvery })
	record.Headers[every].Value = []byte(rule.String())
	return record, err
}

package admin

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/events"
)

// historyPatience leaves a call time to answer within 2 s.
const historyPatience = 1900 * time.Millisecond

// History is a run of an id's events, from the newest.
type History struct {
	Events []Event `json:"events"`
	// Cursor is empty once the search has reached the oldest event that Kafka retains. A page with a cursor may be short, or even empty.
	Cursor string `json:"cursor,omitempty"`
	// Since is about how far back this call has looked, and Scanned at how many events of all ids.
	Since   Instant `json:"since,omitempty"`
	Scanned int     `json:"scanned"`
	// GapAt is the last time at which an event of any id may have been lost.
	GapAt    Instant  `json:"gap_at,omitempty"`
	Warnings []string `json:"warnings"`
}

// History returns the page that follows cursor, looking for a bounded time. It needs only Kafka.
func (a *Admin) History(ctx context.Context, id, cursor string, limit int) (History, error) {
	before, err := offsetOfCursor(cursor)
	if err == nil {
		err = checkLimit(limit)
	}
	if err == nil {
		err = a.kafkaReads.enter(ctx)
	}
	if err != nil {
		return History{}, err
	}
	defer a.kafkaReads.leave()
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()

	topic, doubt := a.eventsTopic(ctx)
	trail, err := a.openTrail(ctx, topic, id)
	if err != nil {
		return History{}, err
	}
	search, err := trail.Before(ctx, before, limit)
	switch {
	case errors.Is(err, kafka.OffsetOutOfRange):
		// Retention has just taken some. The next call begins where they end.
	case err != nil && (ctx.Err() == nil || search.Reached == min(before, trail.End)):
		return History{}, fmt.Errorf("read the events: %w", err)
	}

	page := History{Events: make([]Event, len(search.Events)), Since: Instant(search.Since), Scanned: search.Scanned, Warnings: []string{}}
	for i := range search.Events {
		page.Events[i] = eventOf(&search.Events[i].Event)
	}
	if search.Reached > trail.Start {
		page.Cursor = base64.RawURLEncoding.EncodeToString(binary.AppendVarint(nil, search.Reached))
	}
	if doubt != nil {
		page.Warnings = append(page.Warnings, fmt.Sprintf("Without Redis, it is not known whether events were dropped: %v.", doubt))
	} else if time.Since(time.UnixMilli(topic.GapAt)) < events.Retention {
		page.GapAt = Instant(topic.GapAt)
		page.Warnings = append(page.Warnings, fmt.Sprintf("This history may have a gap: some events up to %s may have been dropped.", page.GapAt))
	}
	return page, nil
}

func offsetOfCursor(cursor string) (int64, error) {
	if cursor == "" {
		return math.MaxInt64, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	offset, length := binary.Varint(raw)
	if err != nil || length != len(raw) || offset < 0 {
		return 0, errBadCursor
	}
	return offset, nil
}

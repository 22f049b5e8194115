package doctor

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
)

const retentionCheck = "retention"

// checkRetention asks whether Kafka could still rebuild what is pending, if Redis were lost.
func (e *exam) checkRetention(ctx context.Context, topics []requestTopic) {
	oldest, err := e.oldestPending(ctx)
	if err != nil {
		e.skip(retentionCheck, "%v", err)
		return
	}
	for _, topic := range topics {
		if err := e.checkTopicRetention(ctx, topic, oldest); err != nil {
			e.skip(retentionCheck, "%v", err)
		}
	}
}

// oldestRequest is the pending schedule that was requested first.
type oldestRequest struct {
	*entry.Stored        // nil if nothing is pending
	description   string // for a finding
	age           time.Duration
}

func (e *exam) oldestPending(ctx context.Context) (oldestRequest, error) {
	oldest, err := e.store.Oldest(ctx)
	if err != nil || oldest.Member == "" {
		return oldestRequest{description: "nothing is pending"}, err
	}
	found, err := e.store.Lookup(ctx, oldest.Member.ID())
	request := oldestRequest{Stored: found.Entry, age: e.store.Now().Sub(time.UnixMilli(oldest.Member.Arrival()))}
	request.description = fmt.Sprintf("the oldest pending request, %q, is %s old", oldest.Member.ID(), span(request.age))
	if oldest.Sampled {
		request.description = "in a sample, " + request.description
	}
	return request, err
}

func (e *exam) checkTopicRetention(ctx context.Context, topic requestTopic, oldest oldestRequest) error {
	keepLonger := "Keep requests for longer than your longest delay or loop, or for ever: " + alter(topic.Name, retentionMs+"=-1")
	if oldest.Stored != nil && oldest.RequestTopic == topic.Name {
		starts, err := e.kafka.Offsets(ctx, topic.Topic, broker.LogStart)
		if err != nil {
			return err
		}
		if p := int(oldest.Source.Partition); oldest.Source.Topic != entry.TagOf(topic.ID) || p < len(starts) && oldest.Offset < starts[p] {
			e.warn(retentionCheck, "Send such schedules again. "+keepLonger,
				"%s, and %s no longer holds it: losing Redis would lose it", oldest.description, topic.Name)
			return nil
		}
	}
	if topic.config == nil {
		return nil
	}
	if limit, _ := strconv.ParseInt(topic.config[retentionBytes], 10, 64); limit > 0 {
		e.warn(retentionCheck, alter(topic.Name, retentionBytes+"=-1"), "%s also drops requests by size, so a burst shortens what a rebuild can recover", topic.Name)
	}

	const aCentury = 100 * 365 * 24 * time.Hour
	millis, err := strconv.ParseInt(topic.config[retentionMs], 10, 64)
	if err != nil {
		return fmt.Errorf("%s does not tell its retention", topic.Name)
	}
	if millis < 0 || millis > aCentury.Milliseconds() {
		e.pass(retentionCheck, "%s keeps requests for ever", topic.Name)
		return nil
	}
	retention := time.Duration(millis) * time.Millisecond
	census, err := e.store.Census(ctx, []int64{e.store.Now().Add(retention).UnixMilli()})
	if err != nil {
		return err
	}
	switch beyond := census.Total - census.Before[0]; {
	case oldest.age > retention*3/4:
		e.warn(retentionCheck, keepLonger, "%s keeps requests for %s, and %s: once it expires, only Redis has it", topic.Name, span(retention), oldest.description)
	case beyond > 0:
		e.warn(retentionCheck, keepLonger, "%s keeps requests for %s, and %d pending are due later than that: only Redis will have them", topic.Name, span(retention), beyond)
	default:
		e.pass(retentionCheck, "%s keeps requests for %s, and %s", topic.Name, span(retention), oldest.description)
	}
	return nil
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return fmt.Sprintf("%d days", d/day)
	}
	return d.Round(time.Second).String()
}

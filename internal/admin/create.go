package admin

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/doubts"
)

// Request is a schedule to make. Each field up to Key is the delay-* header of that name.
type Request struct {
	ID          Bytes   `json:"id"`
	Target      Spelled `json:"target"`
	Partition   Spelled `json:"partition"`
	For         Spelled `json:"for"`
	Until       Spelled `json:"until"`
	Every       Spelled `json:"every"`
	Backoff     Spelled `json:"backoff"`
	MaxInterval Spelled `json:"max_interval"`
	Cron        Spelled `json:"cron"`
	Timezone    Spelled `json:"timezone"`
	Times       Spelled `json:"times"`
	End         Spelled `json:"end"`
	Missed      Spelled `json:"missed"`
	Jitter      Spelled `json:"jitter"`
	UniqueFor   Spelled `json:"unique_for"`
	ExpireAfter Spelled `json:"expire_after"`
	Label       Spelled `json:"label"`
	Action      Spelled `json:"action"`

	Key     Bytes    `json:"key"`
	Value   Bytes    `json:"value"`
	Headers []Header `json:"headers"`
}

// Plan says when a request is due, if Kafka stamps it at Now.
type Plan struct {
	Now  Instant   `json:"now"`
	Next []Instant `json:"next"`
	Loop *Loop     `json:"loop,omitempty"`
	// Warnings, in a preview, say where the request may not mean what its author does.
	Warnings []string `json:"warnings,omitempty"`
}

// Preview checks a request without sending it.
func (a *Admin) Preview(r Request) (Plan, error) {
	message, err := r.message()
	if err != nil {
		return Plan{}, err
	}
	now := time.Now()
	request, err := Check(a.settings, message, now)
	if err != nil {
		return Plan{}, err
	}
	plan := planOf(request, now)
	plan.Warnings = doubts.Of(message.Headers)
	return plan, nil
}

// Create sends a request. One with no id gets a random one, so that the caller can follow it.
func (a *Admin) Create(ctx context.Context, r Request) (Receipt, error) {
	if r.ID == nil && r.UniqueFor == "" && r.Action != "ensure" { // a random id would make any request unique
		r.ID = Bytes("api-" + randomSuffix())
	}
	message, err := r.message()
	if err != nil {
		return Receipt{}, err
	}
	return a.send(ctx, message)
}

func (r *Request) message() (kafka.Message, error) {
	message := kafka.Message{Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		switch {
		case h.Name == nil:
			return message, refuse(CodeBadRequest, "a header has no name")
		case delay.IsRequestHeader(string(h.Name)):
			return message, refuse(CodeBadRequest, "%.64q belongs in a field of the request, not among the message's headers", h.Name)
		}
		message.Headers = append(message.Headers, kafka.Header{Key: string(h.Name), Value: h.Value})
	}
	add := func(name string, value Spelled) {
		if value != "" {
			message.Headers = append(message.Headers, kafka.Header{Key: name, Value: []byte(value)})
		}
	}
	if r.ID != nil {
		message.Headers = append(message.Headers, kafka.Header{Key: delay.HeaderID, Value: r.ID})
	}
	add(delay.HeaderTarget, r.Target)
	add(delay.HeaderPartition, r.Partition)
	add(delay.HeaderFor, r.For)
	add(delay.HeaderUntil, r.Until)
	add(delay.HeaderEvery, r.Every)
	add(delay.HeaderBackoff, r.Backoff)
	add(delay.HeaderMaxInterval, r.MaxInterval)
	add(delay.HeaderCron, r.Cron)
	add(delay.HeaderTimezone, r.Timezone)
	add(delay.HeaderTimes, r.Times)
	add(delay.HeaderEnd, r.End)
	add(delay.HeaderMissed, r.Missed)
	add(delay.HeaderJitter, r.Jitter)
	add(delay.HeaderUniqueFor, r.UniqueFor)
	add(delay.HeaderExpireAfter, r.ExpireAfter)
	add(delay.HeaderLabel, r.Label)
	if r.Action != "" && r.Action != "schedule" && r.Action != "ensure" {
		return message, refuse(CodeBadRequest, "the action must be schedule or ensure; a cancel has routes of its own")
	}
	add(delay.HeaderAction, r.Action)
	return message, nil
}

func planOf(r delay.Request, now time.Time) Plan {
	plan := Plan{Now: Instant(now.UnixMilli()), Next: []Instant{}, Loop: describeLoop(r.Loop)}
	if first, exists := FirstOccurrence(r, now); exists {
		plan.Next = dueTimes(r.Loop, first, now)
	}
	return plan
}

// FirstOccurrence reports false for an ensure that has none from its timestamp on.
func FirstOccurrence(request delay.Request, at time.Time) (delay.Occurrence, bool) {
	e := entry.Entry{Loop: request.Loop, Progress: entry.Progress{Due: request.Due.UnixMilli(), Run: 1}}
	exists := !request.Ensure || e.SkipTo(at.UnixMilli())
	return delay.Occurrence{Due: time.UnixMilli(e.Due).UTC(), Run: e.Run}, exists
}

func randomSuffix() string { return strings.ToLower(rand.Text()[:16]) }

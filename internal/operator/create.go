package operator

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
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

	Key     Bytes    `json:"key"`
	Value   Bytes    `json:"value"`
	Headers []Header `json:"headers"`
}

// Plan says when a request is due, if Kafka stamps it at Now.
type Plan struct {
	Now  Instant   `json:"now"`
	Next []Instant `json:"next"`
	Loop *Loop     `json:"loop,omitempty"`
}

// Preview checks a request without sending it.
func (o *Operator) Preview(r Request) (Plan, error) {
	message, err := r.message()
	if err != nil {
		return Plan{}, err
	}
	now := time.Now()
	request, err := o.check(message, now)
	if err != nil {
		return Plan{}, err
	}
	return planOf(request, now), nil
}

// Create sends a request. One with no id gets a random one, so that the caller can follow it.
func (o *Operator) Create(ctx context.Context, r Request) (Receipt, error) {
	if r.ID == nil {
		r.ID = Bytes("api-" + randomSuffix())
	}
	message, err := r.message()
	if err != nil {
		return Receipt{}, err
	}
	return o.send(ctx, message, o.beside(ctx, string(r.ID)))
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
	return message, nil
}

// check decides as intake will, so that a mistake is an answer to the caller and not a dead letter.
func (o *Operator) check(m kafka.Message, now time.Time) (delay.Request, error) {
	record := broker.Record{Key: m.Key, Value: m.Value, Headers: m.Headers}
	if record.Limit(); record.Fault != nil {
		return delay.Request{}, refuse(Code(delay.CodeOverLimit), "the record is %v", record.Fault)
	}
	request, err := delay.Parse(m.Headers, now)
	if err == nil && !request.Cancel {
		err = o.settings.CheckTarget(request.Target)
	}
	return request, err
}

func planOf(r delay.Request, now time.Time) Plan {
	return Plan{Now: Instant(now.UnixMilli()), Next: dueTimes(r.Loop, delay.Occurrence{Due: r.Due, Run: 1}, now), Loop: describeLoop(r.Loop)}
}

func randomSuffix() string { return strings.ToLower(rand.Text()[:16]) }

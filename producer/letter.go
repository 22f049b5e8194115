package producer

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
)

// letter is a parcel's dead letter. Its last two headers are the code and the reason.
type letter struct {
	parcel  *parcel
	message broker.Message
	sent    bool // message has a result
	cuts    int
}

// isLetter reports whether the parcel was never meant for a target.
func (p *parcel) isLetter() bool { return p.Target == "" || p.Damage != nil }

func header(name, value string) kafka.Header { return kafka.Header{Key: name, Value: []byte(value)} }

func (c *courier) newLetter(key, value []byte, headers []kafka.Header, reason string) broker.Message {
	return broker.Message{
		Topic: c.Settings.DeadLetterTopic, Partition: broker.ByKey, Partitioner: broker.Partitioner(c.Settings.Partitioner),
		Key: key, Value: value,
		Headers: append(headers, header(delay.HeaderErrorCode, string(delay.CodeUndeliverable)), header(delay.HeaderError, reason)),
	}
}

// undeliverable is the delivery as it would have gone, with the headers that
// would send it again, once. It has no delay-id, which would replace its loop.
func (c *courier) undeliverable(p *parcel, m *broker.Message) broker.Message {
	headers := slices.DeleteFunc(slices.Clone(m.Headers), func(h kafka.Header) bool { return delay.IsRequestHeader(h.Key) })
	headers = append(headers, header(delay.HeaderTarget, p.Target), header(delay.HeaderFor, "0"))
	where := fmt.Sprintf("%s %q", delay.HeaderTarget, p.Target)
	if p.Partition != delay.AnyPartition {
		headers = append(headers, header(delay.HeaderPartition, strconv.Itoa(int(p.Partition))))
		where += fmt.Sprintf(" with %s %d", delay.HeaderPartition, p.Partition)
	}

	problem, mend := "refuses this message", "change the message or the topic's settings"
	if broker.TooLarge(m.Err) {
		mend = "raise the topic's max.message.bytes or shrink the message"
	} else if broker.Judge(m.Err) == broker.Missing {
		problem, mend = "is still missing or forbidden after "+c.Settings.RetryFor.String(), "create it or let the bridge write to it"
	}
	return c.newLetter(m.Key, m.Value, headers, fmt.Sprintf("%s %s (%v); %s, then replay this letter", where, problem, m.Err, mend))
}

// damaged keeps what is left of an entry that cannot be decoded.
func (c *courier) damaged(p *parcel) broker.Message {
	return c.newLetter(nil, []byte(p.Data), []kafka.Header{header(delay.HeaderDelayedID, p.Member.ID())},
		fmt.Sprintf("%v; this letter's value is what Redis held; send the request at offset %d again", p.Damage, p.Member.Offset()))
}

// post publishes the letters, cutting down any that is refused until it fits,
// and puts back the parcels of those that cannot go yet.
func (c *courier) post(ctx context.Context, letters []letter) {
	for len(letters) > 0 {
		var unsent []letter
		var messages []broker.Message
		for _, l := range letters {
			switch err := l.message.Err; {
			case !l.sent || broker.Judge(err) == broker.Refused && l.cut():
				unsent, messages = append(unsent, l), append(messages, l.message)
			case err != nil:
				c.putBack(l.parcel, l.message.Topic, err, c.Store.Now().UnixMilli())
			default:
				c.posted(l)
			}
		}
		_ = c.publisher.Publish(ctx, messages) // each message has its own result
		for i := range unsent {
			unsent[i].message, unsent[i].sent = messages[i], true
		}
		letters = unsent
	}
}

// cut drops the value, and the next time the key and the caller's headers too.
func (l *letter) cut() bool {
	m := &l.message
	if !broker.TooLarge(m.Err) || l.cuts == 2 || len(m.Headers) == 0 {
		return false
	}
	m.Headers, m.Value = slices.Clone(m.Headers), nil
	note := "; this letter was too large, so it goes without its value"
	if l.cuts++; l.cuts == 2 {
		const bridgesOwn, longest = 9, 1024
		note, m.Key = ", key and the caller's headers", nil
		m.Headers = slices.DeleteFunc(m.Headers[max(0, len(m.Headers)-bridgesOwn):], func(h kafka.Header) bool {
			return h.Key != delay.HeaderError && (len(h.Value) > longest || !delay.IsDeliveryHeader(h.Key) && !delay.IsRequestHeader(h.Key))
		})
	}
	if last := len(m.Headers) - 1; last >= 0 {
		m.Headers[last].Value = slices.Concat(m.Headers[last].Value, []byte(note))
	}
	return true
}

func (c *courier) posted(l letter) {
	var code, reason, source string
	for _, h := range l.message.Headers {
		switch h.Key {
		case delay.HeaderErrorCode:
			code = string(h.Value)
		case delay.HeaderError:
			reason = string(h.Value)
		case delay.HeaderDelayedSource:
			source = string(h.Value)
		}
	}
	if !l.parcel.isLetter() {
		c.Metrics.Target(l.parcel.Target).DeadLettered.Inc()
	}
	c.Metrics.DeadLetters.WithLabelValues(code).Inc()
	log := c.Nag
	if c.Dev {
		log = c.Log
	}
	log.Warn("dead letter", zap.String("code", code), zap.String("reason", reason), zap.String("source", source))
	l.parcel.finish()
}

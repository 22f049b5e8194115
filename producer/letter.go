package producer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func header(name, value string) kafka.Header { return kafka.Header{Key: name, Value: []byte(value)} }

// newLetter ends the headers with the code and the reason.
func (c composer) newLetter(key, value []byte, headers []kafka.Header, code delay.Code, reason string) kafkaio.Message {
	return kafkaio.Message{
		Topic: c.deadLetterTopic, Partition: kafkaio.ByKey, Partitioner: c.partitioner,
		Key: key, Value: value,
		Headers: append(headers, header(delay.HeaderErrorCode, string(code)), header(delay.HeaderError, reason)),
	}
}

// undeliverable is the delivery as it would have gone, with the headers that
// would send it again, once. It has no delay-id, which would replace its loop.
func (c composer) undeliverable(d *delivery, err error) kafkaio.Message {
	m := &d.message
	headers := slices.DeleteFunc(slices.Clone(m.Headers), func(h kafka.Header) bool { return delay.IsRequestHeader(h.Key) })
	headers = append(headers, header(delay.HeaderTarget, d.Target), header(delay.HeaderFor, "0"))
	if d.Labels != "" {
		headers = append(headers, header(delay.HeaderLabel, d.Labels))
	}
	where := fmt.Sprintf("%s %q", delay.HeaderTarget, d.Target)
	if d.Partition != delay.AnyPartition {
		headers = append(headers, header(delay.HeaderPartition, strconv.Itoa(int(d.Partition))))
		where += fmt.Sprintf(" with %s %d", delay.HeaderPartition, d.Partition)
	}

	if errors.Is(err, errExpired) {
		// Its loop may go on, or end, where it would not have.
		headers = slices.DeleteFunc(headers, func(h kafka.Header) bool { return h.Key == delay.HeaderDelayedLast })
		return c.newLetter(m.Key, m.Value, headers, delay.CodeExpired, whyExpired(d, where))
	}
	problem, fix := "refuses this message", "change the message or the topic's settings"
	if kafkaio.TooLarge(err) {
		fix = "raise the topic's max.message.bytes or shrink the message"
	} else if kafkaio.Judge(err) == kafkaio.Missing {
		problem, fix = "is still missing or forbidden after "+c.retryFor.String(), "create it or let the bridge write to it"
	}
	reason := fmt.Sprintf("%s %s (%v); %s, then replay this letter", where, problem, err, fix)
	if d.shard.mayHaveSent(&d.Entry, d.fireAt) {
		reason += "; but a fault hides whether it had gone already, so look there first"
	}
	return c.newLetter(m.Key, m.Value, headers, delay.CodeUndeliverable, reason)
}

func whyExpired(d *delivery, where string) string {
	limit := fmt.Sprintf("%s %s", delay.HeaderExpireAfter, time.Duration(d.ExpireAfter)*time.Millisecond)
	if d.shard.mayHaveSent(&d.Entry, d.fireAt) {
		return fmt.Sprintf("%s has passed, and a fault hides whether it had gone to %s already; look there before you replay this letter", limit, where)
	}
	return fmt.Sprintf("it could not go to %s within its %s; replay this letter if it is still wanted", where, limit)
}

// damaged keeps what is left of an entry that cannot be decoded.
func (c composer) damaged(item *shard.Item) kafkaio.Message {
	return c.newLetter(nil, []byte(item.Data), []kafka.Header{header(delay.HeaderDelayedID, item.Member.ID())}, delay.CodeUndeliverable,
		fmt.Sprintf("%v; this letter's value is what Redis held; send the request at offset %d again", item.Damage, item.Member.Offset()))
}

// cut drops the value, and the next time the key and the caller's headers too. It reports false if nothing is left to drop.
func (d *delivery) cut() bool {
	m := &d.message
	if d.cuts == 2 || len(m.Headers) == 0 {
		return false
	}
	m.Headers, m.Value = slices.Clone(m.Headers), nil
	note := "; this letter was too large, so it goes without its value"
	if d.cuts++; d.cuts == 2 {
		const bridgesOwn, longest = 12, 1024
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

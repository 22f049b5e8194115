package admin

import (
	"bytes"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
)

// differences names the parts of a schedule that an ensure would change. Like intake, it reads the
// request as if it had been sent with the schedule, so that a wait counts from the same time.
func differences(held *entry.Entry, ensure kafka.Message) (parts []string) {
	definition := held.Definition()
	request, err := delay.Parse(ensure.Headers, time.UnixMilli(definition.Requested))
	if err != nil {
		return []string{"times"}
	}
	wanted := entry.Entry{
		Target: request.Target, Labels: request.Labels, Partition: request.Partition, Key: ensure.Key, Value: ensure.Value,
		Jitter: request.Jitter.Milliseconds(), ExpireAfter: request.ExpireAfter.Milliseconds(),
		Headers: slices.DeleteFunc(slices.Clone(ensure.Headers), func(h kafka.Header) bool { return delay.IsRequestHeader(h.Key) || delay.IsDeliveryHeader(h.Key) }),
	}
	note := func(part string, same bool) {
		if !same {
			parts = append(parts, part)
		}
	}
	note("times", definition.Has(max(request.Due.UnixMilli(), 1), request.Loop, held.MessageDigest()))
	note("target", held.Target == wanted.Target)
	note("partition", held.Partition == wanted.Partition)
	note("jitter", held.Jitter == wanted.Jitter)
	note("expiry", held.ExpireAfter == wanted.ExpireAfter)
	note("labels", held.Labels == wanted.Labels)
	note("key", sameBytes(held.Key, wanted.Key))
	note("value", sameBytes(held.Value, wanted.Value))
	note("headers", (&entry.Entry{Headers: held.Headers}).MessageDigest() == (&entry.Entry{Headers: wanted.Headers}).MessageDigest())
	return parts
}

func sameBytes(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

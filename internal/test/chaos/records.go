//go:build chaos

package chaos

import (
	"cmp"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// recordOf spells a request as a producer would.
func recordOf(env *kit.Env, r *checker.Request) *kgo.Record {
	number := strconv.Itoa(r.Serial)
	headers := []string{"serial", number}
	add := func(wanted bool, name, value string) {
		if wanted {
			headers = append(headers, name, value)
		}
	}
	add(r.ID != "", "delay-id", r.ID)
	add(r.Action == checker.Cancel, "delay-action", "cancel")
	add(r.Action == checker.CancelAll, "delay-action", "cancel-all")
	add(r.Ensure, "delay-action", "ensure")
	add(r.UniqueFor > 0, "delay-unique-for", duration(r.UniqueFor))
	add(len(r.Labels) > 0, "delay-label", strings.Join(r.Labels, ", "))
	add(r.Action == checker.Schedule || r.Action == checker.Refused, "delay-target", topicOf(env, r.Target))
	add(r.Action == checker.Refused, "delay-for", "soon")
	if r.Action == checker.Schedule {
		add(true, "delay-partition", strconv.Itoa(int(r.TargetPartition)))
		add(r.Until == 0, "delay-for", duration(r.For))
		add(r.Until != 0, "delay-until", strconv.FormatInt(r.Until, 10))
		add(r.Jitter > 0, "delay-jitter", duration(r.Jitter))
		add(r.ExpireAfter > 0, "delay-expire-after", duration(r.ExpireAfter))
		add(r.Times > 0, "delay-every", duration(r.Every))
		add(r.Times > 0, "delay-times", strconv.Itoa(r.Times))
		add(r.Doubling, "delay-backoff", "2")
		add(r.MissedOnce, "delay-missed", "once")
	}
	return &kgo.Record{
		Topic: env.Requests, Partition: r.Partition, Headers: kit.Headers(headers...),
		Key: []byte("k" + number), Value: []byte(strings.Repeat(number+".", 1+r.Serial%16)),
	}
}

func duration(millis int64) string { return strconv.FormatInt(millis, 10) + "ms" }

// payloadOf is a checksum of what must arrive unchanged.
func payloadOf(record *kgo.Record) uint32 {
	parts := [][]byte{record.Key, record.Value}
	for _, header := range record.Headers {
		if !strings.HasPrefix(header.Key, "delay") {
			parts = append(parts, []byte(header.Key), header.Value)
		}
	}
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum+1, crc32.IEEETable, part)
	}
	return sum
}

// outputOf reads a delivery or a dead letter. A header that cannot be read gives a value that
// matches no request.
func outputOf(env *kit.Env, record *kgo.Record) checker.Output {
	d := kit.Delivery{Record: record}
	o := checker.Output{
		Position: positionOf(record), Written: record.Timestamp.UnixMilli(), Payload: payloadOf(record),
		Source: requestAt(env, d.Header("delayed-source")), ID: d.Header("delayed-id"), Due: d.Due().UnixMilli(), Run: d.Run(),
		Target: targetOf(env, record.Topic), Last: d.Header("delayed-last") == "true",
		ErrorCode: d.Header("delayed-error-code"), Reason: d.Header("delayed-error"),
	}
	if record.Topic == env.DeadLetters {
		o.Target = targetOf(env, d.Header("delay-target"))
	}
	if text := d.Header("delayed-fire"); text != "" {
		fire, _ := strconv.ParseInt(text, 10, 64)
		o.Fire = cmp.Or(fire, -1)
	}
	return o
}

// placeOf reads topic/partition/offset.
func placeOf(text string) (topic string, at checker.Position) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 {
		return "", checker.Nowhere
	}
	partition, partitionErr := strconv.ParseInt(parts[1], 10, 32)
	offset, offsetErr := strconv.ParseInt(parts[2], 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return "", checker.Nowhere
	}
	return parts[0], checker.Position{Partition: int32(partition), Offset: offset}
}

// requestAt reads a place on the request topic.
func requestAt(env *kit.Env, text string) checker.Position {
	if topic, at := placeOf(text); topic == env.Requests {
		return at
	}
	return checker.Nowhere
}

func positionOf(record *kgo.Record) checker.Position {
	return checker.Position{Partition: record.Partition, Offset: record.Offset}
}

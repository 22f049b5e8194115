//go:build chaos

package chaos

import (
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

// recordOf spells a request as a producer would. The serial number makes its message unique.
func recordOf(env *testkit.Env, r *checker.Request, serial int) *kgo.Record {
	number := strconv.Itoa(serial)
	headers := []string{"serial", number}
	add := func(wanted bool, name, value string) {
		if wanted {
			headers = append(headers, name, value)
		}
	}
	add(r.ID != "", "delay-id", r.ID)
	add(r.Action == checker.Cancel, "delay-action", "cancel")
	add(r.Action != checker.Cancel, "delay-target", env.Target)
	add(r.Action == checker.Refused, "delay-for", "soon")
	if r.Action == checker.Schedule {
		add(true, "delay-partition", strconv.Itoa(int(r.TargetPartition)))
		add(r.Until == 0, "delay-for", duration(r.For))
		add(r.Until != 0, "delay-until", strconv.FormatInt(r.Until, 10))
		add(r.Jitter > 0, "delay-jitter", duration(r.Jitter))
		add(r.Times > 0, "delay-every", duration(r.Every))
		add(r.Times > 0, "delay-times", strconv.Itoa(r.Times))
		add(r.Doubling, "delay-backoff", "2")
		add(r.MissedOnce, "delay-missed", "once")
	}
	return &kgo.Record{
		Topic: env.Requests, Partition: r.Partition, Headers: testkit.Headers(headers...),
		Key: []byte("k" + number), Value: []byte(strings.Repeat(number+".", 1+serial%16)),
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
func outputOf(record *kgo.Record, requestTopic string) checker.Output {
	d := testkit.Delivery{Record: record}
	o := checker.Output{
		Position: positionOf(record), Written: record.Timestamp.UnixMilli(), Payload: payloadOf(record),
		Source: checker.Position{Partition: -1}, ID: d.Header("delayed-id"), Due: d.Due().UnixMilli(), Run: d.Run(),
		ErrorCode: d.Header("delayed-error-code"),
	}
	if source := strings.Split(d.Header("delayed-source"), "/"); len(source) == 3 && source[0] == requestTopic {
		partition, partitionErr := strconv.ParseInt(source[1], 10, 32)
		offset, offsetErr := strconv.ParseInt(source[2], 10, 64)
		if partitionErr == nil && offsetErr == nil {
			o.Source = checker.Position{Partition: int32(partition), Offset: offset}
		}
	}
	return o
}

func positionOf(record *kgo.Record) checker.Position {
	return checker.Position{Partition: record.Partition, Offset: record.Offset}
}

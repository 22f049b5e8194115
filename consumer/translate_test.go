package consumer

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// An entry that cannot be decoded would have its shard rebuilt at every snapshot.
func TestNoTimestampMakesAnEntryThatCannotBeRead(t *testing.T) {
	translator := newTranslator(func(string) error { return nil }, prometheus.ObserverFunc(func(float64) {}), nil)
	for _, timestamp := range []int64{-1, 0, sentAt, entry.MaxTimestamp, sentAt * 1000, sentAt * 1_000_000, 1<<63 - 1} {
		for _, timing := range []string{"delay-for=1h", "delay-every=1h", "delay-cron=@daily", "delay-until=1700000000000", "delay-for=1s|delay-action=ensure|delay-unique-for=1h"} {
			record := &kafkaio.Record{Timestamp: timestamp, Headers: headersFrom("delay-target=orders|delay-id=a|" + timing)}
			c := translator.translate(nil, &fetchRequest{partition: &partition{topic: dealtTopic{Name: "requests"}}}, record, sentAt)[0]
			if err := new(entry.Stored).Decode(c.ID, string(c.Data), c.Route.Name); err != nil {
				t.Errorf("%s at %d: %v", timing, timestamp, err)
			}
		}
	}
}

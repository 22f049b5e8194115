package consumer

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backup"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

const sentAt = 1705320000000

// headersFrom makes headers from "name=value|name", where a name alone has a null value.
func headersFrom(text string) (headers []kafka.Header) {
	for header := range strings.SplitSeq(text, "|") {
		name, value, hasValue := strings.Cut(header, "=")
		if headers = append(headers, kafka.Header{Key: name}); hasValue {
			headers[len(headers)-1].Value = []byte(value)
		}
	}
	return headers
}

func requestFor(topic string, inETF1 bool) *fetchRequest {
	return &fetchRequest{partition: &partition{topic: dealtTopic{Name: topic, ETF1: inETF1}, source: entry.Source{Topic: entry.TagOfName(topic)}}}
}

func translatorOf(allows func(string) error) *translator {
	return newTranslator(allows, metrics.New("").MessageSize, nil)
}

func anyTarget(string) error { return nil }

// storedFor returns what Redis would hold for a record.
func storedFor(t *testing.T, r *fetchRequest, record kafkaio.Record) entry.Entry {
	t.Helper()
	r.next.Arrival = record.Timestamp
	c := translatorOf(anyTarget).translate(nil, r, &record, record.Timestamp)[0]
	var stored entry.Stored
	if err := stored.Decode(c.ID, string(c.Data), c.Route.Name); err != nil {
		t.Fatal(err)
	}
	return stored.Entry
}

// throughFile returns the record that an import of the entry's export writes.
func throughFile(t *testing.T, e *entry.Entry, at int64) (record kafkaio.Record) {
	t.Helper()
	var file strings.Builder
	w, err := backup.NewWriter(&file, backup.InstantAt(at), nil)
	err = cmp.Or(err, w.Add(backup.ItemOf(e)), w.End())
	for batch, readErr := range backup.Read(strings.NewReader(file.String())) {
		for _, line := range batch {
			if err = cmp.Or(err, readErr, line.Err); line.Item != nil {
				var m kafka.Message
				m, err = line.Item.Request()
				record = kafkaio.Record{Offset: 9, Timestamp: at, Key: m.Key, Value: m.Value, Headers: m.Headers}
			}
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func TestAnImportStoresWhatWasExported(t *testing.T) {
	t.Parallel()
	payloads := [][]byte{nil, {}, []byte("\xff\x00"), []byte("<é>\u2028\x1b\n\"\\\ufffd"), []byte(`{"base64":"AA=="}`), []byte("null")}
	const own = "|trace=a|trace=|null|\xff=\xfe|=nameless"
	for i, headers := range []string{
		"delay-for=1h",
		"delay-for=1h|delay-id= \"\xff{a}\" |delay-partition=0|delay-jitter=1500ms",
		"delay-every=90s|delay-times=9|delay-missed=once",
		"delay-every=1s|delay-backoff=1.1|delay-max-interval=1h|delay-end=2030-01-31T09:00:00.5Z",
		"delay-for=0|delay-every=3s|delay-backoff=power|delay-missed=all",
		"delay-cron=30 2 * * *|delay-timezone=America/New_York|delay-times=20|delay-jitter=2d",
		"delay-cron=@daily|delay-timezone=UTC+5:30",
		"delay-for=30|delayed-kept-x=1",
		"scheduler-epoch=1896080400|scheduler-target-topic=orders|scheduler-target-key=k|delay-for=1h|delayed-run=7",
	} {
		inETF1 := strings.HasPrefix(headers, "scheduler")
		record := kafkaio.Record{
			Offset: 7, Timestamp: sentAt, Key: payloads[i%6], Value: payloads[(i+1)%6], Headers: headersFrom("delay-target=orders|" + headers + own),
		}
		want := storedFor(t, requestFor("old", inETF1), record)
		if isLetter := strings.HasPrefix(headers, "delay-for=30"); isLetter != (want.Target == "") {
			t.Fatalf("%q is stored as %+v", headers, want)
		}
		for runs := 0; want.Loop != nil && runs < 4; runs++ {
			want.Advance(want.Due)
		}

		// Twice over, and each time when the occurrence is overdue.
		got := want
		for _, topic := range []string{"new", "newer"} {
			got = storedFor(t, requestFor(topic, false), throughFile(t, &got, want.Due+60_000))
		}
		if got.FirstRequest() != want.FirstRequest() || string(got.AppendSource(nil)) != "old/0/7" {
			t.Errorf("%q comes from %+v", headers, got.FirstRequest())
		}
		if want.Target == "" {
			want.Due = got.Timestamp
		}
		want.Source, want.Offset, want.Timestamp, want.Arrival = got.Source, got.Offset, got.Timestamp, got.Arrival
		if want.RequestTopic, want.Origin, want.Opaque = got.RequestTopic, got.Origin, false; !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v %+v\nwant %+v %+v", headers, got, got.Loop, want, want.Loop)
		}
	}
}

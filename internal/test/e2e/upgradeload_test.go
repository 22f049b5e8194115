package e2e

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// probeHeader names a message of the load as "kind/round".
const probeHeader = "probe"

// A mixedLoad keeps every kind of single message pending, whenever an upgrade comes.
type mixedLoad struct {
	stop func()
	// wanted holds the requests that must be delivered, by probe. It may be read after stop.
	wanted map[string]*kgo.Record
}

func startMixedLoad(t *testing.T, env *kit.Env, schedules etf1Topic) *mixedLoad {
	ctx, cancel := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	load := &mixedLoad{wanted: make(map[string]*kgo.Record), stop: func() {
		cancel()
		sending.Wait()
	}}
	t.Cleanup(load.stop)
	sending.Go(func() {
		pace := time.NewTicker(20 * time.Millisecond)
		defer pace.Stop()
		for round := 0; ctx.Err() == nil; round++ {
			if err := env.Client.ProduceSync(t.Context(), load.round(env, schedules, round)...).FirstErr(); err != nil && t.Context().Err() == nil {
				t.Errorf("send the load: %v", err)
			}
			<-pace.C
		}
	})
	return load
}

func (l *mixedLoad) round(env *kit.Env, schedules etf1Topic, n int) []*kgo.Record {
	id := func(kind string) string { return fmt.Sprintf("%s/%d", kind, n) }
	soon := func(value string, headers ...string) *kgo.Record {
		return env.Request(value, append(headers, "delay-for", "2s")...)
	}
	null, headed := soon(""), soon("headed", "trace", "\x00\xff", "trace", "")
	null.Value, headed.Key, headed.Headers = nil, []byte("key"), append(headed.Headers, kgo.RecordHeader{Key: "null"})

	records := []*kgo.Record{
		env.Request("replaced", "delay-for", "1h", "delay-id", id("replacement")),
		env.Request("cancelled", "delay-for", "1h", "delay-id", id("cancelled")), env.Cancel(id("cancelled")),
	}
	for kind, record := range map[string]*kgo.Record{
		"opaque": soon("opaque"), "named": soon("named", "delay-id", id("named")), "replacement": soon("replacement", "delay-id", id("replacement")),
		"jitter": soon("jitter", "delay-jitter", "500ms"), "compressed": soon(strings.Repeat("packed ", 300)), "empty": soon(""), "null": null,
		"headers": headed, "etf1": schedules.schedule(id("etf1"), "etf1", time.Now().Add(3*time.Second)),
	} {
		record.Headers = append(record.Headers, kit.Headers(probeHeader, id(kind))...)
		l.wanted[id(kind)], records = record, append(records, record)
	}
	for _, record := range records {
		if record.Topic == env.Requests {
			record.Partition = int32(n % 4)
		}
	}
	return records
}

// expectOnceEach checks the load's deliveries, and that some of each kind were pending at the given time.
func (l *mixedLoad) expectOnceEach(t *testing.T, deliveries []kit.Delivery, pendingAt time.Time) {
	t.Helper()
	counts, straddled := make(map[string]int), make(map[string]bool)
	for _, d := range deliveries {
		probe := d.Header(probeHeader)
		request := l.wanted[probe]
		if request == nil {
			t.Fatalf("%.40q was delivered, with %q", d.Value, d.Headers)
		}
		kind, _, _ := strings.Cut(probe, "/")
		counts[probe]++
		straddled[kind] = straddled[kind] || request.Timestamp.Before(pendingAt) && d.Timestamp.After(pendingAt)
		same := bytes.Equal(d.Value, request.Value) && (d.Value == nil) == (request.Value == nil)
		if kind != "etf1" {
			same = same && bytes.Equal(d.Key, request.Key) && reflect.DeepEqual(ownHeaders(d.Record), ownHeaders(request))
		}
		if !same {
			t.Fatalf("%s arrived as %q, %.40q, %q", probe, d.Key, d.Value, d.Headers)
		}
	}
	for probe := range l.wanted {
		if counts[probe] != 1 {
			t.Fatalf("%s was delivered %d times; there were %d deliveries for %d requests", probe, counts[probe], len(deliveries), len(l.wanted))
		}
	}
	for kind, did := range straddled {
		if !did {
			t.Errorf("no %s message was pending at the upgrade", kind)
		}
	}
	expectNotEarly(t, deliveries...)
}

func ownHeaders(record *kgo.Record) []kgo.RecordHeader {
	return slices.DeleteFunc(slices.Clone(record.Headers), func(h kgo.RecordHeader) bool { return strings.HasPrefix(h.Key, "delay") })
}

// loopKinds have no end within a test, so each is in mid-run whenever an upgrade comes.
var loopKinds = map[string]struct {
	headers []string
	// gaps, in milliseconds, lie between its due times. The last repeats.
	gaps []int64
	// skips means that it drops the occurrences that it misses.
	skips bool
}{
	"counted":  {headers: []string{"delay-every", "200ms", "delay-times", "100000"}, gaps: []int64{200}},
	"skipping": {headers: []string{"delay-every", "200ms"}, gaps: []int64{200}, skips: true},
	"jittered": {headers: []string{"delay-every", "300ms", "delay-jitter", "200ms", "delay-missed", "all", "delay-end", in(24 * time.Hour)}, gaps: []int64{300}},
	"backoff":  {headers: []string{"delay-every", "100ms", "delay-backoff", "2", "delay-max-interval", "700ms", "delay-missed", "all"}, gaps: []int64{100, 200, 400, 700}},
	"power":    {headers: []string{"delay-every", "2s", "delay-backoff", "power", "delay-max-interval", "3s", "delay-missed", "all"}, gaps: []int64{2000, 3000}},
	"cron":     {headers: []string{"delay-cron", "* * * * * *", "delay-timezone", "Asia/Tokyo", "delay-missed", "all"}, gaps: []int64{1000}},
}

func awaitEveryLoop(t *testing.T, loops *kit.Collector, after time.Time) {
	t.Helper()
	for name := range loopKinds {
		kit.Eventually(t, "an occurrence of the loop "+name, func() bool {
			return slices.ContainsFunc(loops.SoFar(), func(d kit.Delivery) bool { return string(d.Value) == name && d.Due().After(after) })
		})
	}
}

func expectUnbrokenLoops(t *testing.T, deliveries []kit.Delivery) {
	t.Helper()
	for name, kind := range loopKinds {
		var run int
		var due int64
		for _, d := range deliveries {
			if string(d.Value) != name {
				continue
			}
			if d.Run() <= run || d.Run() > run+1 && !kind.skips {
				t.Fatalf("the loop %s went from run %d to %d", name, run, d.Run())
			}
			if run > 0 {
				if want := due + int64(d.Run()-run)*kind.gaps[min(run, len(kind.gaps))-1]; d.Due().UnixMilli() != want {
					t.Fatalf("run %d of the loop %s was due at %d, want %d", d.Run(), name, d.Due().UnixMilli(), want)
				}
			}
			run, due = d.Run(), d.Due().UnixMilli()
		}
	}
}

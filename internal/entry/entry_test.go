package entry_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

const noon = 1705320000000

var (
	source = entry.Source{Topic: entry.TagOf([16]byte{1}), Partition: 300}
	route  = entry.NewRoute("orders", "delay-requests")
)

func schedule() entry.Entry {
	return entry.Entry{
		ID: "order-42", Source: source, Offset: 1 << 40, Timestamp: noon, Arrival: noon,
		Target: "orders", RequestTopic: "delay-requests", Partition: delay.AnyPartition,
		Progress: entry.Progress{Due: noon + 1000, Run: 1},
	}
}

func randomEntry(rng *rand.Rand) entry.Entry {
	payload := func() []byte {
		random := make([]byte, rng.IntN(3000))
		for i := range random {
			random[i] = byte(rng.Uint32())
		}
		return [][]byte{nil, {}, []byte("order-42"), random, bytes.Repeat([]byte("text "), 900)}[rng.IntN(5)]
	}
	e := schedule()
	e.Opaque, e.ETF1, e.Key, e.Value = rng.IntN(2) == 0, rng.IntN(2) == 0, payload(), payload()
	e.Timestamp, e.Due = noon-rng.Int64N(2), noon+rng.Int64N(1<<38)-1<<37
	e.Partition, e.Jitter, e.Run = rng.Int32N(3)-1, rng.Int64N(2)*90, 1+rng.Int64N(2)
	for range rng.IntN(3) {
		e.Headers = append(e.Headers, kafka.Header{Key: string(payload()), Value: payload()})
	}
	if rng.IntN(2) == 0 {
		e.Headers = append(e.Headers, kafka.Header{Key: "traceparent", Value: []byte("00-01")})
	}
	if rng.IntN(2) == 0 {
		e.Origin = &resume.Origin{Source: "old-requests/3/1207", Requested: noon - 1000}
	}
	e.Loop = []*delay.Loop{
		nil,
		{Every: time.Second, Factor: 1.5, MaxInterval: time.Hour, StartsAfterWait: true, Times: 9, AllMissed: true},
		{Every: time.Minute, Power: true, End: time.UnixMilli(noon + 1<<39)},
		{Cron: "0 9 * * *", Zone: "Europe/Paris"},
		{Months: 120, Day: 31, TimeOfDay: 9*time.Hour + time.Millisecond, Zone: "Asia/Tokyo"},
	}[rng.IntN(5)]
	return e
}

func TestEntryOpensAsItWasStored(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		want := randomEntry(rng)
		data := string(want.Append(nil, route))
		var got entry.Stored
		if err := got.Decode(want.ID, data, route.Name); err != nil {
			t.Fatal(err)
		}
		// DeepEqual tells null from empty.
		if !reflect.DeepEqual(got.Entry, want) {
			t.Fatalf("got %+v\nwant %+v", got.Entry, want)
		}
		if !strings.HasPrefix(data, got.Prefix()) || string(got.NewPrefix()) != got.Prefix() {
			t.Fatalf("prefix %q does not match the entry %q", got.Prefix(), data)
		}
	}
}

func TestTypicalEntryStaysWithinItsAllocationClass(t *testing.T) {
	e := schedule()
	e.Key, e.Value, e.Due = make([]byte, 16), make([]byte, 256), noon+30*24*3600*1000
	// jemalloc's 320-byte class, less the 6 bytes that Redis adds to a string.
	if size := len(e.Append(nil, route)); size > 314 {
		t.Errorf("the entry takes %d bytes, want at most 314", size)
	}
}

func TestLargeTextIsCompressed(t *testing.T) {
	e := schedule()
	e.Value = bytes.Repeat([]byte(`{"status":"pending"}`), 500)
	if size := len(e.Append(nil, route)); size > len(e.Value)/10 {
		t.Errorf("%d bytes of text take %d", len(e.Value), size)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	e := schedule()
	data := e.Append(nil, route)
	data[0]++
	if err := new(entry.Stored).Decode(e.ID, string(data), route.Name); !errors.Is(err, entry.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		e := randomEntry(rng)
		f.Add(e.Append(nil, route))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second entry.Stored
		if first.Decode("id", string(data), route.Name) != nil || first.Kind != entry.Schedule {
			return
		}
		if err := second.Decode("id", string(first.Append(nil, route)), route.Name); err != nil {
			t.Fatalf("what was decoded cannot be stored again: %v", err)
		}
		if first.Due != second.Due || !bytes.Equal(first.Value, second.Value) || !bytes.Equal(first.Key, second.Key) {
			t.Fatalf("%+v came back as %+v", first.Entry, second.Entry)
		}
		// Whatever decodes goes on to the loop arithmetic.
		if fireAt := first.FireAt(); fireAt < first.Due {
			t.Fatalf("fires at %d, before it is due at %d", fireAt, first.Due)
		}
		first.Advance(noon)
	})
}

func TestJitterIsBoundedRepeatableAndSpread(t *testing.T) {
	e := schedule()
	e.Jitter = 1000
	var quarters [4]int
	for e.Offset = range 4000 {
		jitter := e.FireAt() - e.Due
		if jitter < 0 || jitter > e.Jitter || jitter != e.FireAt()-e.Due {
			t.Fatalf("offset %d has jitter %d", e.Offset, jitter)
		}
		quarters[min(jitter/250, 3)]++
	}
	for _, count := range quarters {
		if count < 850 {
			t.Errorf("jitter by quarter: %v", quarters)
		}
	}
}

func TestDoneSkipsExactlyTheOccurrencesThatFired(t *testing.T) {
	loops := []*delay.Loop{
		{Every: time.Second, Times: 40, AllMissed: true},
		{Cron: "* * * * * *", Times: 40, AllMissed: true},
	}
	for i, loop := range loops {
		start := schedule()
		start.Loop, start.Jitter = loop, []int64{900, 5000}[i] // a cron's jitter may exceed its gaps
		var fires []int64
		for e, more := start, true; more; more = e.Advance(0) {
			if n := len(fires); n > 0 && e.FireAt() <= fires[n-1] {
				t.Fatalf("run %d fires no later than the one before", e.Run)
			}
			fires = append(fires, e.FireAt())
		}

		for through := int64(noon); through < noon+50_000; through += 137 {
			wantRun := int64(1)
			for _, fireAt := range fires {
				if fireAt <= through {
					wantRun++
				}
			}
			e := start
			left := entry.Done{Offset: e.Offset + 1, Through: through}.Skip(&e)
			if left != (wantRun <= 40) || left && e.Run != wantRun {
				t.Fatalf("through %d: left %v at run %d, want run %d", through, left, e.Run, wantRun)
			}
		}
		if e := start; !(entry.Done{Offset: e.Offset, Through: noon + 50_000}).Skip(&e) || e.Run != 1 {
			t.Error("a request at the mark's offset was skipped")
		}
	}
}

func TestShardsKeepTagsTogetherAndSpreadPartitions(t *testing.T) {
	byTag, byPartition := map[int]bool{}, map[int]bool{}
	for i := range entry.Shards {
		byTag[entry.ShardOf(fmt.Sprintf("reminder-%d-{customer-7}", i))] = true
		s := entry.Source{Topic: source.Topic, Partition: uint16(i)}
		byPartition[entry.ShardOf(s.OpaqueID(0, noon))] = true
		if entry.ShardOf(s.OpaqueID(0, noon)) != entry.ShardOf(s.OpaqueID(99, noon+5)) {
			t.Errorf("partition %d is on two shards", i)
		}
	}
	if len(byTag) != 1 || len(byPartition) != entry.Shards {
		t.Errorf("one tag is on %d shards, and 16 partitions on %d", len(byTag), len(byPartition))
	}
}

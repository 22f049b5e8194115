package consumer

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// windowLog is one partition's requests for ids of one shard, and a store to read them into.
type windowLog struct {
	t       *testing.T
	env     *kit.Env
	topic   string
	store   *delaystore.Store
	records []kafkaio.Record
	ids     map[string]bool
	stored  shard.Checkpoint
}

func newWindowLog(t *testing.T) *windowLog {
	l := &windowLog{t: t, env: kit.New(t, kit.WithoutTopics()), topic: "requests", ids: make(map[string]bool)}
	l.flush()
	return l
}

func (l *windowLog) flush() {
	store := delaystore.New(l.env.Settings(kit.Vars{"BRIDGE_NAMESPACE": fmt.Sprint(l.env.Name, rand.Uint32())}))
	l.t.Cleanup(func() { store.Close() })
	l.store, l.stored = store, shard.Checkpoint{}
}

// add appends a request, whose value is its offset.
func (l *windowLog) add(at int64, id, headers string) {
	l.ids[id] = true
	l.records = append(l.records, kafkaio.Record{
		Offset: int64(len(l.records)), Timestamp: sentAt + at, Value: []byte(strconv.Itoa(len(l.records))),
		Headers: headersFrom("delay-target=orders|delay-id={one}" + id + "|" + headers),
	})
}

func (l *windowLog) changes(from, to int, done entry.Done) (changes []shard.Change) {
	r := requestFor(l.topic, false)
	r.mark.Done = done
	translator := translatorOf(func(target string) error {
		if target == "denied" {
			return errors.New("denied")
		}
		return nil
	})
	for _, record := range l.records[from:to] {
		r.next.Arrival = record.Timestamp
		if c := translator.translate(nil, r, &record, record.Timestamp); len(c) > 0 && c[0].shard == entry.ShardOf("{one}") {
			changes = append(changes, c[0].Change)
		}
	}
	return changes
}

// read stores some of the requests in one write, wherever the checkpoint is.
func (l *windowLog) read(from, to int, done entry.Done) {
	l.t.Helper()
	move := shard.Move{Source: requestFor(l.topic, false).partition.source, From: l.stored, To: shard.Checkpoint{Offset: int64(to), Known: true}}
	writes := []shard.Write{{Shard: entry.ShardOf("{one}"), Moves: []shard.Move{move}, Changes: l.changes(from, to, done)}}
	if l.store.Write(l.t.Context(), writes); writes[0].Err != nil {
		l.t.Fatal(writes[0].Err)
	}
	l.stored = move.To
}

func (l *windowLog) want(when string, want map[string]string) {
	l.t.Helper()
	got := make(map[string]string)
	for id := range l.ids {
		found, err := l.store.Lookup(l.t.Context(), "{one}"+id)
		if err != nil {
			l.t.Fatal(err)
		}
		if found.Entry != nil && found.Entry.Kind == entry.Schedule {
			got[id] = string(found.Entry.Value)
		}
	}
	if !maps.Equal(got, want) {
		l.t.Errorf("%s, these are pending:\n%v, want\n%v", when, got, want)
	}
}

func TestTheRequestThatOpenedASnapshotsWindowIsStored(t *testing.T) {
	t.Parallel()
	l := newWindowLog(t)
	l.add(0, "a", "delay-for=1h|delay-unique-for=1h")
	l.add(1, "a", "delay-action=cancel")
	l.add(2, "a", "delay-for=1h|delay-unique-for=1h")
	l.read(0, 2, entry.Done{}) // leaves the window without its schedule
	l.read(0, 1, entry.Done{})
	l.read(2, 3, entry.Done{})
	l.want("after the replay", map[string]string{"a": "0"})
}

func TestAnImportedWindowShutsOutOnlyLaterRequests(t *testing.T) {
	t.Parallel()
	l := newWindowLog(t)
	l.add(0, "a", "delay-for=1h|delay-unique-for=1s")
	l.add(5000, "a", "delay-resume=window|delay-until="+strconv.Itoa(sentAt+9000))
	l.add(8999, "a", "delay-for=1h|delay-unique-for=1s")
	l.add(9000, "a", "delay-for=1h|delay-unique-for=1s")
	l.read(1, 2, entry.Done{}) // a snapshot with the window, and not the schedule before it
	l.read(0, 3, entry.Done{})
	l.want("within the window", map[string]string{"a": "0"})
	l.read(3, 4, entry.Done{})
	l.want("at its end", map[string]string{"a": "3"})
}

func TestAnImportShutsOutOnlyItsOwnRepeat(t *testing.T) {
	t.Parallel()
	const imported = "delay-until=1896080400|delay-unique-for=24h|delay-resume="
	l := newWindowLog(t)
	for _, id := range []string{"cancelled", "produced", "exported again"} {
		l.add(0, id, imported+"schedule source=old/0/1 requested=1")
	}
	l.add(1, "cancelled", "delay-action=cancel")
	l.add(1, "produced", "delay-for=1h|delay-unique-for=1s")
	l.add(1, "exported again", imported+"schedule source=old/0/2 requested=2")
	l.add(1, "skipped", imported+"skipped source=old/0/1 requested=1")
	for id := range l.ids {
		l.add(2, id, imported+"schedule source=old/0/1 requested=1")
	}
	l.read(0, len(l.records), entry.Done{})
	l.want("after a second import", map[string]string{"produced": "4", "exported again": "5"})
}

func TestReadingAheadRemovesNothingForARequestThatAWindowMayIgnore(t *testing.T) {
	t.Parallel()
	l := newWindowLog(t)
	const plain, unique = "delay-for=1h", "delay-for=1h|delay-unique-for=1s"
	l.add(0, "ignored", unique)
	l.add(0, "replaced", unique)
	l.read(0, 2, entry.Done{})
	other := &windowLog{t: t, topic: "other", store: l.store, ids: l.ids}
	other.add(20, "between", plain)
	other.read(0, 1, entry.Done{})

	l.add(10, "between", unique)
	l.add(30, "between", unique)
	l.add(999, "ignored", unique)
	l.add(1000, "replaced", unique)
	ahead := []shard.Lookahead{{
		Shard: entry.ShardOf("{one}"), Pass: "pass", Changes: l.changes(2, len(l.records), entry.Done{}),
		Moves: []shard.Move{{Source: requestFor(l.topic, false).partition.source, From: l.stored}},
	}}
	if l.store.ReadAhead(t.Context(), ahead); ahead[0].Err != nil {
		t.Fatal(ahead[0].Err)
	}
	l.want("after reading ahead", map[string]string{"ignored": "0", "between": "0", "replaced": "1"})
	l.read(2, len(l.records), entry.Done{})
	l.want("once there is room", map[string]string{"ignored": "0", "between": "0", "replaced": "5"})
}

package consumer

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

func TestFormat1MarkOpens(t *testing.T) {
	topic := entry.TagOf([16]byte{1})
	const stored = `{"delaybridge":1,"topic":"bBz_BFk","first":3,"offset":120,"through":1705320000000,"policy":"p","policy_since":7,` +
		`"denials":[{"target":"t","from":4,"below":6}]}`
	want := mark{Format: 1, Topic: "bBz_BFk", First: 3, Marks: entry.Marks{Done: entry.Done{Offset: 120, Through: 1705320000000}}, GrammarSince: 130,
		Policy: "p", PolicySince: 7, Denials: []denial{{"t", 4, 6}}}
	if got, err := parseMark(stored, 130, topic); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := parseMark(stored, 130, entry.TagOf([16]byte{2})); err != nil || !reflect.DeepEqual(got, mark{}) {
		t.Errorf("the mark of an earlier topic gave %+v, %v", got, err)
	}
	for _, foreign := range []string{"", "consumer-1", `{"offset":5}`} {
		if got, err := parseMark(foreign, 130, topic); err != nil || !reflect.DeepEqual(got, mark{}) {
			t.Errorf("%q gave %+v, %v", foreign, got, err)
		}
	}
	if _, err := parseMark(`{"delaybridge":3,"offset":"changed"}`, 0, topic); !errors.Is(err, entry.ErrNewerFormat) {
		t.Errorf("a newer mark gave %v", err)
	}
}

func TestFrontierIsTheTimeOfTheLastEndThatWasReached(t *testing.T) {
	var p progress
	steps := []struct{ noted, next, stable, high, frontier, horizon int64 }{
		{1000, 10, 100, 100, 0, 0},
		{2000, 100, 200, 200, 1000, 1000}, // always behind, yet moving
		{3000, 200, 200, 250, 3000, 2000}, // an open transaction holds back the horizon only
		{4000, 250, 250, 250, 4000, 4000},
	}
	for _, s := range steps {
		p.fetched(s.noted, s.next, &kafkaio.Fetched{LastStable: s.stable, HighWatermark: s.high})
		if got := p.times(); got.Frontier != s.frontier || got.Horizon != s.horizon {
			t.Errorf("at %d: %+v, want frontier %d and horizon %d", s.noted, got, s.frontier, s.horizon)
		}
	}
}

func TestRecordDatedInTheFutureDoesNotMoveTheHorizon(t *testing.T) {
	var p progress
	for i, timestamp := range []int64{1000, 2000, 900_000} {
		p.saw(&kafkaio.Record{Timestamp: timestamp, BrokerTime: true}, time.Minute)
		p.fetched(500_000, int64(i+1), &kafkaio.Fetched{LastStable: 100, HighWatermark: 100})
	}
	if got := p.times().Horizon; got != 2000 {
		t.Errorf("the horizon is %d", got)
	}
}

func TestQueueStopsFetchingWhenFull(t *testing.T) {
	for name, large := range map[string]*chunk{"count": {changes: make([]change, queueCount)}, "bytes": {bytes: 2 * queueBytes}} {
		q := newQueue(metrics.New(""))
		if err := q.put(t.Context(), large); err != nil {
			t.Fatal(err)
		}
		brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := q.put(brief, &chunk{bytes: 1}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("full by %s, it took more: %v", name, err)
		}
		cancel()
		q.drain(<-q.chunks)
		if err := q.put(t.Context(), &chunk{bytes: 1}); err != nil {
			t.Errorf("drained, it refused more: %v", err)
		}
	}
}

//go:build chaos

package chaos

import (
	"maps"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// offsets has one for each request partition.
type offsets = [requestPartitions]int64

// archive is what the request topic has held, read before retention deletes it.
type archive struct {
	mu      sync.Mutex
	records map[checker.Position]archived
	next    offsets
}

type archived struct {
	timestamp int64
	payload   uint32
}

func startArchive(t *testing.T, env *kit.Env) *archive {
	a := &archive{records: make(map[checker.Position]archived)}
	follow(t, env, kgo.ConsumeTopics(env.Requests), func(record *kgo.Record) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if want := a.next[record.Partition]; record.Offset != want {
			t.Errorf("the broker gave the request at %s in place of offset %d", positionOf(record), want)
		}
		a.records[positionOf(record)] = archived{record.Timestamp.UnixMilli(), payloadOf(record)}
		a.next[record.Partition] = record.Offset + 1
	})
	return a
}

// readBelow returns the offsets below which all is archived.
func (a *archive) readBelow() offsets {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.next
}

// oldestOf returns the earliest timestamp among the requests at the given offsets, or the present.
func (a *archive) oldestOf(at offsets) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	oldest := now()
	for partition, offset := range at {
		if record, found := a.records[checker.Position{Partition: int32(partition), Offset: offset}]; found {
			oldest = min(oldest, record.timestamp)
		}
	}
	return oldest
}

// all waits for the end of the topic, which nobody may write to any more.
func (a *archive) all(t *testing.T, env *kit.Env) map[checker.Position]archived {
	for partition, end := range env.EndOffsets(env.Requests) {
		kit.Eventually(t, "the requests to be read back", func() bool { return a.readBelow()[partition] >= end })
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.records)
}

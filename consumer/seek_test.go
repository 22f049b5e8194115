package consumer

import (
	"errors"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAnOutageOfKafkaDoesNotStartARebuildAgain(t *testing.T) {
	t.Parallel()
	s := newSimulation(t, 1, []int{oneShard}, kit.WithVars(kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t)}))
	s.in.snapshots = snapshot.New(s.env.Settings(), nil, s.in.store, s.in.state, s.in.metrics, s.in.log)
	s.store(0, 0, ensureA)
	taken := s.copyNow()
	s.store(0, 10, cancelA)
	s.store(0, 20, ensureA)
	s.marks[s.in.ledger.partitions[0].source] = entry.Marks{Done: entry.Done{Offset: 3}}
	s.flush()
	s.rebuild(oneShard, taken)
	restored := s.statuses()
	s.read(1, 0)
	if err := s.in.vet(s.ctx, s.statuses()); err != nil {
		t.Errorf("in the middle of the replay: %v", err)
	}

	s.restart(0)
	if err := s.in.vet(s.ctx, restored); !errors.Is(err, shard.ErrRebuilding) {
		t.Errorf("after a further loss: %v", err)
	}
}

// wokenShards records the shards that delivery is asked to read at once.
type wokenShards struct {
	delivery
	woken [entry.Shards]bool
}

func (w *wokenShards) Arrived(n int, fireAt int64) { w.woken[n] = w.woken[n] || fireAt == 0 }

func TestARebuildWakesDeliveryToClaimItsShards(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		harm  func(*simulation, copied)
		wakes bool
	}{
		"nothing lost": {func(*simulation, copied) {}, false},
		"emptied":      {func(s *simulation, _ copied) { s.flush() }, true},
		"restored": {func(s *simulation, taken copied) {
			s.flush()
			s.must(s.load(oneShard, taken).Open(s.ctx, shard.Saved{}))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, 1, []int{oneShard})
			s.store(0, 0, ensureA)
			taken := s.copyNow()
			s.store(0, 10, cancelA)
			s.restart(0)
			c.harm(s, taken)

			seen := &wokenShards{}
			s.in.delivery = seen
			s.in.fetcher.start(s.ctx)
			s.in.fetcher.stop() // no fetch is wanted
			s.in.restart(s.statuses())
			if seen.woken[oneShard] != c.wakes {
				t.Errorf("delivery was woken: %t, want %t", seen.woken[oneShard], c.wakes)
			}
		})
	}
}

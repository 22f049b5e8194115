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

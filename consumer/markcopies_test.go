package consumer

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func TestAMarkIsCopiedOnlyWhileThereIsWorkForItToPass(t *testing.T) {
	var copier markCopier
	a := &partitionState{partition: new(partition), mark: mark{Format: entry.Format}}
	for i, step := range []struct {
		what                            string
		read, marked, earliest, through int64
		copied                          bool
	}{
		{"the start", 5, 5, shard.Never, 0, true},
		{"idle", 5, 5, shard.Never, 100, false},
		{"a request for later", 6, 6, 450, 200, true},
		{"waiting for it", 6, 6, 450, 300, false},
		{"still waiting", 6, 6, 450, 400, false},
		{"it went between two ticks", 6, 6, shard.Never, 440, true},
		{"the mark passes it", 6, 6, shard.Never, 600, true},
		{"idle again", 6, 6, shard.Never, 700, false},
		{"a rebuild", 2, 6, shard.Never, 700, false},
	} {
		a.settled, a.mark.Done = shard.Checkpoint{Offset: step.read, Known: true}, entry.Done{Offset: step.marked, Through: step.through}
		if got := copier.update([]shard.Tick{{Now: int64(i) * 100, Earliest: step.earliest}}, []*partitionState{a}); got != step.copied {
			t.Errorf("%s: copied is %v", step.what, got)
		}
	}
}

func TestARequestForTheStateTopicThatAnEarlierReleaseAllowedIsNotJudgedAgain(t *testing.T) {
	m := mark{GrammarSince: 10}
	if before, after := m.standingOf("requests.state", 9), m.standingOf("requests.state", 10); before != wasAllowed || after != judgedNow {
		t.Errorf("they stand as %d and %d", before, after)
	}
}

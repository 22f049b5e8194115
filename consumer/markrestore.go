package consumer

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// copiesPatience is how long a group with no marks waits for the state topic. Going on without it only repeats work.
const copiesPatience = 3 * time.Second

// restoredMarks is a generation's one reading of the state topic, which intake and delivery share.
type restoredMarks struct {
	once  sync.Once
	marks map[entry.Source]mark
	err   error
}

// restore gives each partition for which the group has no mark the state topic's. It fails only on a newer format.
func (g *generation) restore(ctx context.Context, marks map[entry.Source]mark) (err error) {
	for source, m := range marks {
		if r := &g.restored; m.Format == 0 {
			r.once.Do(func() { r.marks, r.err = g.readCopies(ctx) })
			marks[source], err = r.marks[source], r.err
		}
	}
	return err
}

func (g *generation) readCopies(ctx context.Context) (map[entry.Source]mark, error) {
	patient, cancel := context.WithTimeout(ctx, copiesPatience)
	defer cancel()
	marks := make(map[entry.Source]mark)
	for failures := 1; ; failures++ {
		copies, err := g.state.Marks(patient)
		if len(copies) > 0 {
			for _, topic := range g.share.Topics {
				err = errors.Join(err, g.verifyCopies(patient, topic, copies, marks))
			}
		}
		if err == nil || errors.Is(err, entry.ErrNewerFormat) {
			return marks, err
		}
		if !backoff.Sleep(patient, backoff.After(failures)) {
			if ctx.Err() == nil {
				g.log.Warn("the group lacks marks and the state topic's cannot be had; a rebuild would repeat finished work", zap.Error(err))
			}
			return marks, nil
		}
	}
}

// verifyCopies adds to marks the copies whose log still holds all that had been read. Nothing
// fences a copy, so it may be from before a truncation, and would pass new requests off as finished.
func (g *generation) verifyCopies(ctx context.Context, dealt dealtTopic, copies map[entry.Source]statetopic.Mark, marks map[entry.Source]mark) error {
	topic, err := g.kafka.Topic(ctx, dealt.Name)
	if err != nil {
		return err
	}
	ends, err := g.kafka.Offsets(ctx, topic, kafkaio.LogEnd)
	if err != nil {
		return err
	}
	byLeader := make(map[string][]*fetchRequest)
	for number := range min(dealt.Partitions, len(ends)) {
		p := &partition{topic: dealt, source: dealt.source(number), byName: dealt.byName()}
		if c, found := copies[p.source]; found && c.Offset <= ends[number] {
			r := &fetchRequest{partition: p, leader: topic.Leaders[number], next: shard.Checkpoint{Offset: c.Offset, Epoch: c.Epoch, Newest: c.Newest}}
			byLeader[r.leader.Addr] = append(byLeader[r.leader.Addr], r)
		}
	}
	for addr, requests := range byLeader {
		kept, err := survivors(ctx, g.kafka, addr, requests)
		for i := 0; err == nil && i < len(requests); i++ {
			if r, source := requests[i], requests[i].partition.source; kept[i].Offset == r.next.Offset {
				marks[source], err = parseMark(string(copies[source].Metadata), r.next.Offset, source.Topic)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

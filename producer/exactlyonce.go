package producer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// This is the driver's part of exactly-once delivery.

var errInDoubt = errors.New("intake has stored requests that may have been delivered before Redis lost them")

func (d *driver) openLines(ctx context.Context) *kafkaio.Transactor {
	transactor := d.publisher.NewTransactor(kafkaio.TransactorOptions{
		IDs: d.journal.TransactionalIDs(d.assignment.Shards), Urgent: len(d.assignment.Shards),
		MayFence: d.stillMember(ctx), OnTrouble: d.log.Complain("waiting for a transaction coordinator"),
	})
	// The others leave the main line an id, however many they get stuck.
	d.lines = [...]*kafkaio.Line{mainLine: transactor.NewLine(0), refusedLine: transactor.NewLine(1), failingLine: transactor.NewLine(1)}
	return transactor
}

// stillMember returns a check that fails once another instance may be using the shards' ids, as after a freeze.
func (d *driver) stillMember(ctx context.Context) func() bool {
	var mu sync.Mutex
	var askedAt time.Time
	var confirmed bool
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		if age := time.Since(askedAt); age > d.rules.trust/2 || !confirmed && age > claimRetry {
			askedAt = time.Now()
			confirmed = d.assignment.Group.Confirm(ctx) == nil
		}
		return confirmed && time.Since(askedAt) < d.rules.trust
	}
}

func (d *driver) transact(ctx context.Context, out *actions) {
	for _, t := range out.end {
		d.calls.Go(func() { d.post(d.end(t)) })
	}
	for _, t := range out.begin {
		d.calls.Go(func() { d.post(d.produce(context.WithoutCancel(ctx), t)) })
	}
	for _, lease := range out.replay {
		d.calls.Go(func() { d.post(d.replay(ctx, lease)) })
	}
	if out.trouble != nil {
		d.log.Complain("a transaction has failed; what it did not commit will be sent again")(out.trouble)
	}
}

func (d *driver) produce(ctx context.Context, t *transaction) produced {
	batches, now := slices.Clip(t.batches), time.Now()
	for i := range t.records {
		batches = append(batches, kafkaio.MessageBatch{Messages: []*kafkaio.Message{d.journal.Message(&t.records[i])}, Timestamp: now})
	}
	errs := d.lines[t.line].Write(batches, t.patience)
	e := produced{transaction: t, errs: errs[:len(t.batches)]}
	for i := len(t.batches); i < len(batches); i++ {
		e.journaled = append(e.journaled, journaled{batches[i].Messages[0].Offset, errs[i]})
	}
	switch {
	case len(t.events) == 0 || cmp.Or(errs...) != nil:
	case d.events.Troubled():
		t.events = nil // they follow the commit, where they can hold up nothing
		d.events.NoteGap()
	default:
		if e.eventsErr = d.writeEvents(ctx, t); e.eventsErr != nil {
			d.events.NoteTrouble()
		}
	}
	return e
}

func (d *driver) end(t *transaction) ended {
	err := d.lines[t.line].End(t.commit)
	if t.commit && err == nil {
		d.events.Written(len(t.events))
	}
	return ended{t, err}
}

func (d *driver) replay(ctx context.Context, lease shard.Lease) replayed {
	taken, err := d.journal.Take(ctx, lease, func() (shard.Swept, error) { return d.sweep(ctx, lease.Shard) })
	switch {
	case err == nil && taken.Finished > 0:
		d.log.Sampled.Info("the journal shows deliveries that Redis had not recorded", zap.Int("shard", lease.Shard), zap.Int("entries", taken.Finished))
	case err != nil && ctx.Err() == nil && !shard.IsClosed(err) && !errors.Is(err, shard.ErrFenced) && !errors.Is(err, entry.ErrNewerFormat):
		d.log.Complain("waiting to read the journal")(err)
	}
	d.guard.restart(lease.Shard)
	return replayed{lease.Shard, taken, err}
}

// vetDoubts fails a read, for the shard to be taken again, if it has an entry that the journal may name and its replay has not seen.
func (d *driver) vetDoubts(ctx context.Context, p *poll) {
	r := &p.read
	covered := func(item shard.Item) bool { return p.doubts.Cover(&item.Entry) }
	if len(p.doubts) == 0 || r.Err != nil || !p.mayRetake && !slices.ContainsFunc(r.Items, covered) {
		return
	}
	// Until a checkpoint moves, all that lies beyond it was kept by a rebuild, and the replay has seen it.
	statuses, err := d.store.Status(ctx, r.Shard)
	if err == nil && (statuses[0].Owner != r.Owner || p.doubts.Outdated(&statuses[0])) {
		err = errInDoubt
	}
	if err != nil {
		r.Items, r.Err = nil, err
	}
}

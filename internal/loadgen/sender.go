package loadgen

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	// UnbatchedProducers is how many producers send one request at a time.
	UnbatchedProducers = 50
	batchingProducers  = 2
	maxBatchCount      = 2000
	maxBatchBytes      = 1 << 20
	// linger is how long a paced load gathers a batch: the default of Java's producer.
	linger = 5 * time.Millisecond
)

// sender writes one workload's requests.
type sender struct {
	*Deployment
	workload *Workload
	audit    *Audit
	receipts receipts
	// offered is the number below which a schedule may have reached Kafka.
	offered      atomic.Int64
	acknowledged atomic.Int64
}

func (d *Deployment) newSender(w *Workload) *sender {
	return &sender{Deployment: d, workload: w, audit: NewAudit(w)}
}

// sendSchedules sends every schedule. A paced load has no time afterwards, so there each cancel
// follows its schedule at once.
func (s *sender) sendSchedules(ctx context.Context) error {
	w, target := s.workload, []byte(s.Target)
	turns := &turns{workload: w, clock: s.clock, end: w.Count, paced: w.Rate > 0, taken: &s.offered}
	return s.send(ctx, turns, w.Unbatched, func(batch *Batch, n int) {
		batch.addSchedule(s.requests.Name, n, target)
		if turns.paced && w.Cancelled(n) {
			batch.addCancel(s.requests.Name, n)
		}
	})
}

// sendCancels cancels the chosen ones among the messages that were offered.
func (s *sender) sendCancels(ctx context.Context, unbatched bool, chosen func(n int) bool) error {
	turns := &turns{workload: s.workload, end: int(s.offered.Load()), taken: new(atomic.Int64)}
	return s.send(ctx, turns, unbatched, func(batch *Batch, n int) {
		if chosen(n) {
			batch.addCancel(s.requests.Name, n)
		}
	})
}

func (s *sender) send(ctx context.Context, turns *turns, unbatched bool, add func(*Batch, int)) error {
	producers, most := batchingProducers, min(maxBatchCount, 1+maxBatchBytes/(1+s.workload.Size))
	if unbatched {
		producers, most = UnbatchedProducers, 1
	}
	group, ctx := errgroup.WithContext(ctx)
	for range producers {
		group.Go(func() error {
			batch, publisher := s.workload.NewBatch(), s.NewProducer(ctx)
			defer publisher.Abort()
			for from, to := turns.take(ctx, most); from < to; from, to = turns.take(ctx, most) {
				batch.Reset()
				for n := from; n < to; n++ {
					add(batch, n)
				}
				if err := s.publish(ctx, publisher, batch); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

func (s *sender) publish(ctx context.Context, publisher *kafkaio.Publisher, batch *Batch) error {
	if err := publisher.Publish(ctx, batch.Messages); err != nil {
		return err
	}
	s.receipts.note(batch.Messages)
	s.acknowledged.Add(int64(len(batch.Messages)))
	now := s.clock.Now()
	for i, n := range batch.numbers {
		if isCancel(&batch.Messages[i]) {
			s.audit.cancelAcknowledged(n, now)
		}
	}
	return nil
}

// turns deals message numbers out to producers. The pace is fixed beforehand, so a slow broker
// makes batches larger and does not make the load lighter.
type turns struct {
	workload *Workload
	clock    Clock
	end      int
	paced    bool

	mu    sync.Mutex
	taken *atomic.Int64
}

// take returns up to most numbers, or none when all are taken or ctx has ended.
func (t *turns) take(ctx context.Context, most int) (from, to int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from = int(t.taken.Load())
	to = min(from+most, t.end)
	if t.paced && from < to {
		turn := t.workload.Turn(from)
		if most > 1 {
			turn = turn.Add(linger)
		}
		if wait := t.clock.Until(turn); wait > 0 {
			backoff.Sleep(ctx, wait)
		}
		ready := int(t.clock.Now().Sub(t.workload.Start).Seconds() * float64(t.workload.Rate))
		to = min(to, max(ready, from+1))
	}
	if ctx.Err() != nil {
		return from, from
	}
	t.taken.Store(int64(to))
	return from, to
}

package consumer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

// fetchManager keeps one request for each partition circulating through delay
// queues. Each broker has its own queue and runner, so a hung broker holds up
// only the partitions that it leads.
type fetchManager struct {
	kafka        *kafkaio.Client
	now          func() time.Time // by Redis's clock
	tombstoneTTL time.Duration
	checkTarget  func(topic string) error
	metrics      *metrics.Metrics
	log          logging.Logger

	view  *topicView
	queue *queue
	skew  skewLimiter

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	queues map[string]*delayQueue // by broker; "" holds the leaderless
	epoch  atomic.Pointer[epoch]
	lost   sync.Map // the last range reported, by source
}

// epoch lasts from one reset to the next. Requests of an earlier one are ignored.
type epoch struct {
	number uint64
	ctx    context.Context
	end    context.CancelFunc
}

func (m *fetchManager) start(ctx context.Context) {
	m.life, m.end = context.WithCancel(ctx)
	m.queues = make(map[string]*delayQueue)
	m.epoch.Store(&epoch{end: func() {}})
}

// stop returns when every runner has.
func (m *fetchManager) stop() {
	m.end()
	m.running.Wait()
}

// reset replaces all requests, abandons the fetches in flight, and returns the
// number of the new epoch.
func (m *fetchManager) reset(requests []*fetchRequest) uint64 {
	old := m.epoch.Load()
	old.end()
	next := &epoch{number: old.number + 1}
	next.ctx, next.end = context.WithCancel(m.life)
	m.epoch.Store(next)
	for _, r := range requests {
		r.epoch = next
	}
	m.put(requests)
	return next.number
}

// put hands each request to its leader's runner. A broker's requests go in
// together, or its runner would long-poll for the first while the rest waited.
func (m *fetchManager) put(requests []*fetchRequest) {
	byBroker := make(map[string][]*fetchRequest, 1)
	for _, r := range requests {
		if r.leader, r.topicID = m.view.leader(r.partition); r.leader.Addr == "" {
			m.view.doubt()
			r.notBefore = time.Now().Add(viewPause)
		}
		byBroker[r.leader.Addr] = append(byBroker[r.leader.Addr], r)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for addr, requests := range byBroker {
		if m.queues[addr] == nil {
			queue := newDelayQueue()
			m.queues[addr] = queue
			m.running.Go(func() { m.run(addr, queue) })
		}
		m.queues[addr].put(requests...)
	}
}

func (m *fetchManager) run(addr string, queue *delayQueue) {
	runner := fetchRunner{fetchManager: m, addr: addr, translator: newTranslator(m.checkTarget, m.metrics.MessageSize, m.log.Sampled)}
	for m.life.Err() == nil {
		requests := queue.take(m.life)
		current := m.epoch.Load()
		requests = slices.DeleteFunc(requests, func(r *fetchRequest) bool { return r.epoch != current })

		// A leader may have moved while its request waited.
		var here, moved []*fetchRequest
		for _, r := range requests {
			if r.leader, r.topicID = m.view.leader(r.partition); addr != "" && r.leader.Addr == addr {
				here = append(here, r)
			} else {
				moved = append(moved, r)
			}
		}
		m.put(moved)
		if len(here) > 0 {
			runner.serve(current.ctx, here)
			// The first partition in a fetch gets the most room, so they take turns.
			m.put(append(here[1:], here[0]))
		}
	}
}

func (m *fetchManager) reportLost(p *partition, from, below int64, message string) {
	// A full Redis has intake read from the same checkpoints again and again.
	if last, _ := m.lost.Swap(p.source, [2]int64{from, below}); last == [2]int64{from, below} {
		return
	}
	m.log.Error(message, zap.Stringer("partition", p), zap.Int64("first_offset", from), zap.Int64("last_offset", below-1))
	m.metrics.OffsetsLost.WithLabelValues(p.labels()...).Add(float64(below - from))
	m.metrics.LostBelow.WithLabelValues(p.labels()...).Set(float64(below))
}

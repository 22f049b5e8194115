package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// TransactionTimeout is how long a dead instance's transaction holds up consumers if no other instance ends it.
const TransactionTimeout = 10 * time.Second

// silenceLasts is how long a partition is taken to be silent without another try, while there are ids to try with.
const silenceLasts = 30 * time.Second

// clearedTogether keeps the last of many requests to a slow coordinator from timing out behind the others.
const clearedTogether = 8

// The ids that are seldom used are cleared at leisure, so that they do not slow a takeover.
const clearRestAfter, clearSpacing = 500 * time.Millisecond, 20 * time.Millisecond

// TransactorOptions are all needed.
type TransactorOptions struct {
	// IDs are the transactional ids, in the order in which to use them.
	IDs []string
	// Urgent is how many of them to clear at once. A former user has most likely left one of those open.
	Urgent int
	// MayFence holds back the ending of other producers' transactions for as long as it returns false.
	MayFence func() bool
	// OnTrouble hears why an id cannot be used.
	OnTrouble func(error)
}

// Transactor lends transactional ids to lines of transactions. It needs several, since an id
// is stuck for as long as any partition of its last transaction cannot take that one's marker.
type Transactor struct {
	publisher *Publisher
	options   TransactorOptions
	life      context.Context
	end       context.CancelFunc
	clearing  sync.WaitGroup
	asking    *semaphore.Weighted

	mu    sync.Mutex
	lines []*Line
	free  []string
	// stuck has, for each id that waits to be cleared, the partitions that did not answer it.
	stuck map[string]silence
}

type silence struct {
	partitions map[TopicPartition]partitionView
	since      time.Time
}

// partitionView changes when a partition that was silent may answer again.
type partitionView struct {
	Leader
	inSync, replicas int
}

// NewTransactor begins to abort whatever the ids' former users have left open.
func (p *Publisher) NewTransactor(options TransactorOptions) *Transactor {
	t := &Transactor{publisher: p, options: options, asking: semaphore.NewWeighted(clearedTogether), stuck: make(map[string]silence)}
	t.life, t.end = context.WithCancel(context.Background())
	for i, id := range options.IDs {
		t.clearing.Go(func() {
			if i < options.Urgent || backoff.Sleep(t.life, clearRestAfter+time.Duration(i)*clearSpacing) {
				t.clear(id)
			}
		})
	}
	return t
}

// Close must follow the lines' last calls.
func (t *Transactor) Close() {
	t.end()
	t.clearing.Wait()
	for _, l := range t.lines {
		if l.producer != nil {
			l.producer.close()
		}
	}
}

// clear frees an id once its last transaction has ended.
func (t *Transactor) clear(id string) {
	for failures, began := 0, time.Now(); ; failures++ {
		if t.options.MayFence() && t.asking.Acquire(t.life, 1) == nil {
			err := t.publisher.ClearID(t.life, id)
			t.asking.Release(1)
			if err == nil {
				break
			}
			if t.life.Err() == nil && (!errors.Is(err, kafka.ConcurrentTransactions) || time.Since(began) > TransactionTimeout) {
				t.options.OnTrouble(err)
			}
		}
		if !backoff.Sleep(t.life, min(10*time.Millisecond<<min(failures, 10), 500*time.Millisecond)) {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.stuck, id)
	t.free = append(t.free, id)
}

// take returns the first free id, or "" if that would leave fewer than reserve.
func (t *Transactor) take(reserve int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range t.options.IDs {
		if at := slices.Index(t.free, id); at >= 0 && len(t.free) > reserve {
			t.free = slices.Delete(t.free, at, at+1)
			return id
		}
	}
	return ""
}

// abandon takes back an id whose transaction may be open.
func (t *Transactor) abandon(id string, silent []TopicPartition) {
	views := make(map[TopicPartition]partitionView, len(silent))
	for _, tp := range silent {
		if view, known := t.publisher.view(tp); known {
			views[tp] = view
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stuck[id] = silence{views, time.Now()}
	t.clearing.Go(func() { t.clear(id) })
}

// Hopeless says why a partition would only get one more id stuck, or returns nil. It does no I/O.
func (t *Transactor) Hopeless(tp TopicPartition) (err error) {
	switch view, known := t.publisher.view(tp); {
	case !known:
		return nil
	case view.Addr == "":
		err = ErrNoLeader
	case t.isSilent(tp, view):
		err = ErrUnanswered
	default:
		return nil
	}
	t.publisher.Doubt(tp.Topic)
	return err
}

// isSilent also takes a partition for silent that has lost as many replicas as one of its topic that is. With
// the last ids at stake, any topic's will do.
func (t *Transactor) isSilent(tp TopicPartition, view partitionView) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, stuck := range t.stuck {
		if time.Since(stuck.since) > silenceLasts && len(t.free) > len(t.options.IDs)/2 {
			continue
		}
		for silent, then := range stuck.partitions {
			asWeak := view.inSync < view.replicas && view.inSync <= then.inSync && then.inSync < then.replicas
			if silent == tp && then == view || silent != tp && asWeak && (silent.Topic == tp.Topic || len(t.free) == 0) {
				return true
			}
		}
	}
	return false
}

// view is false for a topic that has not been resolved.
func (p *Publisher) view(tp TopicPartition) (view partitionView, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if route := p.routes[tp.Topic].Route; route != nil && int(tp.Partition) < len(route.inSync) {
		return partitionView{route.Leaders[tp.Partition], route.inSync[tp.Partition], route.Replicas}, true
	}
	return view, false
}

// ClearID aborts the id's open transaction and shuts out its producer. It fails with
// kafka.ConcurrentTransactions until that transaction has ended on all its partitions.
func (p *Publisher) ClearID(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	producer, err := p.currentProducer()
	if err != nil {
		return err
	}
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = &id, milliseconds(TransactionTimeout)
	res, err := req.RequestWith(ctx, producer)
	if err == nil {
		err = codeError(res.ErrorCode)
	}
	return explainID(id, err)
}

func explainID(id string, err error) error {
	if err == nil {
		return nil
	}
	if err = explain(err); errors.Is(err, ErrUnanswered) {
		err = errors.New("its coordinator is not answering")
	} else if errors.Is(err, kafka.ConcurrentTransactions) {
		err = fmt.Errorf("a partition of its last transaction has no leader, or too few in-sync replicas: %w", err)
	}
	return fmt.Errorf("take the transactional id %s: %w", id, err)
}

// CheckTransactions looks, without changing anything, whether the cluster has a coordinator for the id.
func (c *Client) CheckTransactions(ctx context.Context, id string) error {
	_, err := askAny(ctx, c, func(ctx context.Context, addr string) (none struct{}, _ error) {
		if err := c.reach(ctx, addr); err != nil {
			return none, err
		}
		for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.EndTxn} {
			if c.broker(addr).lacks(key, 0) {
				return none, UnsupportedError("it has no transactions: it does not offer " + key.Name())
			}
		}
		var res kmsg.FindCoordinatorResponse
		if err := c.call(ctx, addr, &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorKey: id, CoordinatorType: 1}, &res); err != nil {
			return none, err
		}
		return none, codeError(res.ErrorCode)
	})
	if errors.Is(err, kafka.GroupCoordinatorNotAvailable) {
		return fmt.Errorf("there is no transaction coordinator yet (if this lasts, are there fewer brokers than transaction.state.log.replication.factor?): %w", err)
	}
	return err
}

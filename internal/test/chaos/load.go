//go:build chaos

package chaos

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// load sends a workload at a steady rate, straight to the broker, and keeps what is acknowledged.
type load struct {
	// eased cuts the rate, so that a machine too busy to catch up at the full one still ends the run.
	eased      atomic.Bool
	faultsOver atomic.Bool
	sending    sync.WaitGroup

	mu      sync.Mutex
	acked   []checker.Request // with no Timestamp yet
	failure error
}

func startLoad(t *testing.T, env *kit.Env, o options) *load {
	l := new(load)
	// A broker that is stopping closes new connections, which the client would take for a wrong setting.
	client := env.NewClient(kgo.AlwaysRetryEOF(), kgo.MaxBufferedRecords(200_000), kgo.ProducerLinger(2*time.Millisecond))
	l.sending.Go(func() { l.send(t.Context(), env, client, o) })
	t.Cleanup(l.sending.Wait)
	return l
}

// send goes on past the number of requests asked for, at the eased rate, while there are faults to come.
func (l *load) send(ctx context.Context, env *kit.Env, client *kgo.Client, o options) {
	start := time.Now()
	w := newWorkload(o.seed, start.UnixMilli(), rateFor(o))
	perBeat := float64(o.requests) * beat / float64(o.duration.Milliseconds())
	for sent, allowed := 0, 0.0; ctx.Err() == nil && (sent < o.requests || !l.faultsOver.Load()); {
		beatAt := w.now()
		time.Sleep(time.Until(time.UnixMilli(beatAt)))
		if l.eased.Load() || sent >= o.requests {
			allowed += perBeat / 4
		} else {
			allowed += perBeat
		}
		for _, request := range w.next(int(allowed) - sent) {
			request.Sent = beatAt
			record := recordOf(env, &request)
			request.Payload = payloadOf(record)
			client.Produce(ctx, record, func(record *kgo.Record, err error) { l.acknowledge(request, record, err) })
			sent++
		}
	}
	flushing, cancel := context.WithTimeout(ctx, kit.Patience)
	defer cancel()
	if err := client.Flush(flushing); err != nil {
		l.acknowledge(checker.Request{}, nil, err)
	}
}

func (l *load) acknowledge(request checker.Request, record *kgo.Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failure = err
		return
	}
	// Rounded up, so that it was surely readable by then.
	request.Position, request.Acked = positionOf(record), now()+1
	l.acked = append(l.acked, request)
}

// finish waits for the last acknowledgement.
func (l *load) finish() ([]checker.Request, error) {
	l.faultsOver.Store(true)
	l.sending.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.acked, l.failure
}

func now() int64 { return time.Now().UnixMilli() }

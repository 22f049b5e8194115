package faults

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// flow sends requests until it is stopped, so that a fault meets traffic however slow the machine is.
type flow struct {
	r       *rig
	end     context.CancelFunc
	sending sync.WaitGroup

	mu           sync.Mutex
	acknowledged []string
	cancelledAt  map[string]time.Time // when Kafka acknowledged an id's cancel
}

// startFlow sends about perSecond requests a second. The value that it offers to build is unique.
func (r *rig) startFlow(perSecond int, build func(i int, value string) *kgo.Record) *flow {
	const batchesPerSecond = 50
	ctx, end := context.WithCancel(context.Background())
	f := &flow{r: r, end: end, cancelledAt: make(map[string]time.Time)}
	f.sending.Go(func() {
		beat := time.NewTicker(time.Second / batchesPerSecond)
		defer beat.Stop()
		for i := 0; ctx.Err() == nil; <-beat.C {
			batch := make([]*kgo.Record, perSecond/batchesPerSecond)
			for j := range batch {
				batch[j] = build(i, "flow-"+strconv.Itoa(i))
				i++
			}
			f.send(batch)
		}
	})
	r.t.Cleanup(func() { f.stop() })
	return f
}

// startMixedFlow sends named and unnamed requests, due within a second, to every partition.
func (r *rig) startMixedFlow(perSecond int) *flow {
	return r.startFlow(perSecond, func(i int, value string) *kgo.Record {
		headers := []string{"delay-for", strconv.Itoa(i*37%1000) + "ms"}
		if i%3 > 0 {
			headers = append(headers, "delay-id", value)
		}
		return kit.OnPartition(int32(i%partitions), r.Request(value, headers...))
	})
}

func (f *flow) send(batch []*kgo.Record) {
	ctx, cancel := context.WithTimeout(context.Background(), kit.Patience)
	defer cancel()
	results := f.r.Client.ProduceSync(ctx, batch...)
	if err := results.FirstErr(); err != nil {
		f.r.t.Errorf("produce: %v", err)
		f.end()
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, record := range batch {
		if request := (kit.Delivery{Record: record}); request.Header("delay-action") == "cancel" {
			f.cancelledAt[request.Header("delay-id")] = time.Now()
		} else {
			f.acknowledged = append(f.acknowledged, string(record.Value))
		}
	}
}

// awaitSent waits until Kafka has acknowledged at least count requests in all.
func (f *flow) awaitSent(count int) {
	f.r.t.Helper()
	kit.Eventually(f.r.t, strconv.Itoa(count)+" requests to be sent", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return len(f.acknowledged) >= count
	})
}

// stop returns the values of all the requests but the cancels.
func (f *flow) stop() []string {
	f.end()
	f.sending.Wait()
	return f.acknowledged
}

// drain stops a mixed flow and waits until all of it is done with.
func (f *flow) drain() []string {
	f.r.t.Helper()
	sent := f.stop()
	f.r.awaitFinished(time.Now().Add(time.Second))
	return sent
}

// awaitFreshDelivery waits for a delivery that is due later than anything that could have been in
// flight at the call, and returns it.
func (r *rig) awaitFreshDelivery(target *kit.Collector) (fresh kit.Delivery) {
	r.t.Helper()
	after, checked := time.Now().Add(timely), 0
	kit.Eventually(r.t, "delivery to go on", func() bool {
		for deliveries := target.SoFar(); checked < len(deliveries); checked++ {
			if fresh = deliveries[checked]; fresh.Due().After(after) {
				return true
			}
		}
		return false
	})
	return fresh
}

package delaystore

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// clock follows Redis's time from the replies of scripts. Only this process's
// monotonic clock is used beside it, so its wall clock may be anything.
type clock struct {
	epoch time.Time
	// slowest is the lowest of offsets: in a Cluster, each node has its own time.
	slowest atomic.Int64

	mu      sync.Mutex
	offsets [entry.Shards]int64 // Redis's microseconds at epoch, or 0 if unknown
}

func (c *clock) elapsed() int64 { return time.Since(c.epoch).Microseconds() }

func (c *clock) now() time.Time { return time.UnixMicro(c.slowest.Load() + c.elapsed()) }

// observe takes a time that Redis read between sent and received.
func (c *clock) observe(shard int, micros, sent, received int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The quickest reply gives the best bound, and stands until one contradicts it.
	if known := c.offsets[shard]; known >= micros-received && known <= micros-sent {
		return
	}
	c.offsets[shard] = micros - received
	slowest := int64(math.MaxInt64)
	for _, offset := range c.offsets {
		if offset != 0 {
			slowest = min(slowest, offset)
		}
	}
	c.slowest.Store(slowest)
}

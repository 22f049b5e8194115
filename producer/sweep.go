package producer

import (
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// This is the driver's part of cancel-all.

// dropCancelled takes from a read what a cancel-all has stopped and its sweep has not reached, and has that sweep go on.
func (d *driver) dropCancelled(ctx context.Context, r *shard.Read) {
	if !r.Sweeping || r.Err != nil {
		return
	}
	d.sweeping[r.Shard].Store(true)
	signal(d.sweepWanted)
	var members []string
	for i := range r.Items {
		if r.Items[i].Labels != "" {
			members = append(members, string(r.Items[i].Member))
		}
	}
	if len(members) == 0 {
		return
	}
	swept, err := d.sweep(ctx, r.Shard, members...)
	if err != nil {
		r.Items, r.Err = nil, err
		return
	}
	slices.Sort(swept.Absent)
	r.Items = slices.DeleteFunc(r.Items, func(item shard.Item) bool {
		_, absent := slices.BinarySearch(swept.Absent, string(item.Member))
		return absent
	})
}

func (d *driver) sweep(ctx context.Context, n int, members ...string) (shard.Swept, error) {
	swept, err := d.store.Sweep(ctx, n, d.events.On(), members...)
	d.events.DropNotes(swept.Unnoted)
	d.Arrived(n, d.store.Now().UnixMilli()) // its notes
	return swept, err
}

// runSweeps makes one step at a time, and leaves Redis as long again for delivery.
func (d *driver) runSweeps(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.sweepWanted:
		}
		for _, n := range d.assignment.Shards {
			if !d.sweeping[n].Swap(false) {
				continue
			}
			// After an error, the shard's next read asks again.
			began := time.Now()
			if swept, _ := d.sweep(ctx, n); swept.More && backoff.Sleep(ctx, time.Since(began)) {
				d.sweeping[n].Store(true)
				signal(d.sweepWanted)
			}
		}
	}
}

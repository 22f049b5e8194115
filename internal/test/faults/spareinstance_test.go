package faults

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAnInstanceThatReadsNoPartitionTakesItsShardsSnapshots(t *testing.T) {
	t.Parallel()
	r := newRig(t, oftenSaved, kit.WithPartitions(1))
	// Member ids decide who is dealt the partition. The spare one must never have had it.
	first := r.start()
	for {
		second := r.start()
		r.awaitShared(first, second)
		if second.Metrics().Sum("delaybridge_partitions_owned") > 0 {
			first.Stop()
			first = second
			continue
		}
		for _, id := range family("job", 64) {
			r.Produce(r.named(id, "delay-for", "1h"))
		}
		second.AwaitMetric(kit.AtLeast(1), "delaybridge_snapshots_total")
		r.awaitSaved(second)
		return
	}
}

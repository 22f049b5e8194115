package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestABacklogKeepsItsOrderWhileInstancesJoin(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Each group takes several reads, and is sent with its later half first.
	due := time.Now()
	unnamed, tagged := family("unnamed", 1200), family("{tag}", 1200)
	var requests []*kgo.Record
	for n := range unnamed {
		i := (n + len(unnamed)/2) % len(unnamed)
		until := kit.Millis(due.Add(time.Duration(2*i/len(unnamed)) * time.Millisecond))
		requests = append(requests, r.Request(unnamed[i], "delay-until", until), kit.OnPartition(1, r.named(tagged[i], "delay-until", until)))
	}
	r.Produce(requests...)

	r.awaitShared(r.Spawn(), r.Spawn(), r.Spawn())
	r.awaitFinished(due.Add(time.Millisecond))

	all := r.Collect(r.Target).All()
	r.wantOnce(all, slices.Concat(unnamed, tagged))
	for _, want := range [][]string{unnamed, tagged} {
		got := valuesWhere(all, func(d kit.Delivery) bool { return d.Value[0] == want[0][0] })
		if !slices.Equal(got, want) {
			t.Errorf("the messages like %s came out of order: %q", want[0], got[:min(len(got), 20)])
		}
	}
}

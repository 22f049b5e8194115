//go:build faults

package faults

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestExactlyOnceOnThreeBrokers(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Brokers: 3})
	r := newRig(t, kit.WithKafka(cluster.Brokers()), neverGivesUp, exactlyOnce, kit.WithVars(kit.Vars{"BRIDGE_SESSION_TIMEOUT": "10s"}))
	// It takes no write, nor a transaction's marker, while any broker is down. It has more partitions than an instance has ids.
	const width = 40
	fragile := r.CreateTopic(r.Topic("fragile"), width, kit.TopicConfig{"min.insync.replicas": "3"})
	r.awaitShared(r.Spawn(), r.Spawn())
	work := r.startMixedWork()
	toFragile := r.startFlow(50, func(i int, value string) *kgo.Record {
		return r.Request(value, "delay-for", "0", "delay-target", fragile, "delay-partition", strconv.Itoa(i/10%width))
	})

	var coordinator int32
	kit.Retry(t, "the transactions' coordinator", func(ctx context.Context) error {
		found := r.Admin.FindTxnCoordinators(ctx, r.journal()+".0")[r.journal()+".0"]
		coordinator = found.NodeID
		return found.Err
	})
	cluster.Node(coordinator).Kill()
	r.awaitFreshDelivery(work.target)
	sleepUntil(time.Now().Add(10 * time.Second)) // the flow goes round all its partitions
	r.awaitFreshDelivery(work.target)
	cluster.Node(coordinator).Start()

	sent := toFragile.stop()
	work.wantExactlyOnce()
	r.wantOnce(r.Collect(fragile).All(), sent)
}

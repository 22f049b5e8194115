package faults

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAnOpenTransactionIsNamedAndABusyProducerIsNot(t *testing.T) {
	t.Parallel()
	for name, timestamps := range map[string]kit.Option{"LogAppendTime": kit.WithRequestConfig(nil), "CreateTime": producerTimestamps} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, timestamps)
			bridge := r.start()
			// As a stream processor does, these copy an old timestamp.
			request := func(partition int32) *kgo.Record {
				record := kit.OnPartition(partition, r.Request("", "delay-for", "1d"))
				record.Timestamp = time.Now().Add(-time.Hour)
				return record
			}

			// Two producers overlap on partition 1, so it is never without an open transaction, and since before the stuck one.
			busy := []*kgo.Client{r.NewClient(kgo.TransactionalID(r.Name + "-a")), r.NewClient(kgo.TransactionalID(r.Name + "-b"))}
			commitBusy := r.BeginWith(busy[0], request(1))
			commitStuck := r.LeaveTransactionOpen(request(2))
			r.Produce(kit.OnPartition(2, r.Cancel("hidden")))
			turn := 0
			kit.Eventually(t, "the stuck transaction to be well past the limit", func() bool {
				turn++
				next := r.BeginWith(busy[turn%2], request(1))
				commitBusy()
				commitBusy = next
				return bridge.Metrics().Sum("delaybridge_open_transaction_seconds", "topic", r.Requests, "partition", "2") >= 8
			})
			commitBusy()

			stuck := r.Requests + "/2"
			bridge.AwaitLog(`"level":"warn"`, "open transaction", stuck)
			r.wantNone("log lines about the busy partition", bridge.Log.Lines("transaction", r.Requests+"/1"))
			if status := r.awaitCommand("stats --check", "open-transaction", stuck, "offsets 0 to 1"); status != 4 {
				t.Errorf("stats --check exited with status %d", status)
			}
			r.awaitCommand("doctor", "warning", "transactions", stuck)

			commitStuck()
			bridge.AwaitLog("has ended", stuck)
			r.awaitCommand("stats", "delivering")
			if series := bridge.Metrics().Select("delaybridge_open_transaction_seconds"); len(series) > 0 {
				t.Errorf("%v is still served", series)
			}
		})
	}
}

func TestAFailingPartitionNeitherHidesNorEndsAnOpenTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	fail := func(partition int32) *atomic.Int32 {
		var replies atomic.Int32
		proxy.Rewrite(kmsg.ListOffsets, func(reply kmsg.Response) {
			for _, topic := range reply.(*kmsg.ListOffsetsResponse).Topics {
				for i := range topic.Partitions {
					if p := &topic.Partitions[i]; topic.Topic == r.Requests && p.Partition == partition {
						p.ErrorCode = kerr.NotLeaderForPartition.Code
						replies.Add(1)
					}
				}
			}
		})
		return &replies
	}
	const metric = "delaybridge_open_transaction_seconds"

	fail(0)
	commit := r.LeaveTransactionOpen(kit.OnPartition(2, r.Request("", "delay-for", "1d")))
	bridge.AwaitMetric(kit.AtLeast(5), metric, "partition", "2")

	replies := fail(2)
	kit.Eventually(t, "two checks that fail on the transaction's own partition", func() bool { return replies.Load() >= 4 })
	if len(bridge.Metrics().Select(metric, "partition", "2")) == 0 {
		t.Error("the transaction is no longer shown")
	}

	fail(0)
	commit()
	bridge.AwaitLog("has ended", r.Requests+"/2")
}

package admin_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var producerTimestamps = kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"})

func TestALookupAfterACancelDoesNotSayThatItStoppedAnything(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("v", "delay-id", "delivered", "delay-for", "0"))
	d.Collect(d.Target).Await(1)
	for _, id := range []string{"delivered", "never requested"} {
		d.must(d.Admin.Cancel(d.ctx, id, ""))
		d.AwaitCommitted()
		_, err := d.Get(d.ctx, id)
		expectRefusal(t, err, admin.CodeNotFound, "may or may not have stopped a message. Its history")
	}
}

func TestATombstoneOfADeadLetterIsNotTakenForADelivery(t *testing.T) {
	d := newDesk(t, producerTimestamps, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "0"}))
	// Its date keeps the tombstone.
	request := d.Request("v", "delay-id", "a", "delay-until", kit.Millis(time.Now()), "delay-target", d.Topic("missing"))
	request.Timestamp = time.Now().Add(10 * time.Minute)
	d.Produce(d.Request("refused", "delay-id", "a", "delay-for", "30"), request)
	letters := d.Collect(d.DeadLetters).Await(2)
	kit.Eventually(t, "the schedule to go", func() bool { _, err := d.Get(d.ctx, "a"); return err != nil })

	_, err := d.Get(d.ctx, "a")
	expectRefusal(t, err, admin.CodeNotFound, "which was delivered, dead-lettered or cancelled. Its history")
	refused := int64(slices.Index(kit.Values(letters), "refused"))
	expectRefusal(t, d.replay(refused, set("delay-for", "1h")), admin.CodeChanged, "it is no longer pending")
}

func TestTheAPIAndTheCommandsPlaceAnUnknownIDAlike(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithPartitions(16), kit.WithVars(kit.Vars{"BRIDGE_PARTITIONER": "crc32"}))
	api := newOperator(t, env)
	for _, id := range []string{"order-42", "{user-7}:trial"} {
		_, createErr := api.Create(t.Context(), admin.Request{ID: admin.Bytes(id), Key: admin.Bytes("k"), Target: "t", For: "1h"})
		_, cancelErr := api.Cancel(t.Context(), id, "")
		if got := kit.Run(t, env.Vars, "", kit.Binary(t), "send", "--target", "t", "--for", "1h", "--id", id); errors.Join(createErr, cancelErr) != nil || got.ExitCode != 0 {
			t.Fatal(createErr, cancelErr, got)
		}
	}
	homes := make(map[string]int32)
	for _, record := range env.Collect(env.Requests).Await(6) {
		id := record.Header("delay-id")
		if home, seen := homes[id]; seen && home != record.Partition {
			t.Errorf("%s is on partitions %d and %d", id, home, record.Partition)
		}
		homes[id] = record.Partition
	}
}

func TestAReplayedCancelGoesBesideItsSchedule(t *testing.T) {
	d := newDesk(t, producerTimestamps)
	schedule, cancel := d.Request("v", "delay-id", "a", "delay-for", "1h"), d.Request("", "delay-action", "cancel")
	schedule.Timestamp, cancel.Key = time.Now().Add(10*time.Minute), []byte("a")
	schedule.Partition = (admin.HomePartition("a", []int{0, 1, 2, 3}) + 1) % 4
	d.Produce(schedule, cancel)
	d.Collect(d.DeadLetters).Await(1)
	d.await("a")
	if err := d.replay(0, set("delay-id", "a")); err != nil {
		t.Fatal(err)
	}
	d.AwaitCommitted()
	_, err := d.Get(d.ctx, "a")
	expectRefusal(t, err, admin.CodeNotFound, "is a cancel")
}

func TestACancelGoesBesideAScheduleThatIsStillUnread(t *testing.T) {
	d := newDesk(t, producerTimestamps)
	d.bridge.Stop()
	schedule := d.Request("v", "delay-id", "a", "delay-for", "1h")
	schedule.Timestamp, schedule.Partition = time.Now().Add(10*time.Minute), (admin.HomePartition("a", []int{0, 1, 2, 3})+1)%4
	d.Produce(schedule)
	for _, id := range []string{"a", "unknown"} {
		if receipt, err := d.Admin.Cancel(d.ctx, id, ""); err != nil || receipt.Warning != "" {
			t.Fatalf("%s: got %+v, %v", id, receipt, err)
		}
	}
	d.bridge.Start()
	d.AwaitCommitted()
	_, err := d.Get(d.ctx, "a")
	expectRefusal(t, err, admin.CodeNotFound, "is a cancel")
}

func TestACancelWarnsWhenTooMuchIsUnreadToSearch(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	backlog := make([]*kgo.Record, 100_001)
	for i := range backlog {
		backlog[i] = &kgo.Record{Topic: env.Requests}
	}
	env.Produce(backlog...)
	if receipt, err := newOperator(t, env).Cancel(t.Context(), "a", ""); err != nil || !strings.Contains(receipt.Warning, "still unread") {
		t.Errorf("got %+v, %v", receipt, err)
	}
}

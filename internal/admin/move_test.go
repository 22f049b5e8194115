package admin_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestDeliverNowSendsTheSameMessageOnce(t *testing.T) {
	d := newDesk(t)
	target := d.CreateTopic(d.Topic("wide"), 3, nil)
	request := d.Request("\xff\x00", "delay-target", target, "delay-for", "1h", "delay-jitter", "1h", "delay-partition", "2", "trace", "abc")
	request.Key = []byte{}
	d.Produce(request)
	d.AwaitCommitted()
	page, err := d.List(d.ctx, admin.Filter{}, "", 10)
	if err != nil || len(page.Schedules) != 1 {
		t.Fatalf("got %+v, %v", page, err)
	}

	id := string(page.Schedules[0].ID) // an opaque one
	d.must(d.Move(d.ctx, id, admin.Move{Now: true, Revision: page.Schedules[0].Revision}))
	got := d.Collect(target).Await(1)[0]
	if string(got.Value) != "\xff\x00" || got.Key == nil || got.Partition != 2 || got.Header("trace") != "abc" || got.Header("delayed-id") != id {
		t.Errorf("got %+v", got.Record)
	}
	kit.Eventually(t, "nothing to be pending", func() bool {
		stats, err := d.Stats(d.ctx)
		return err == nil && stats.Pending == 0
	})
}

func TestMovingALoopKeepsWhatIsLeftOfIt(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("retry", "delay-id", "job", "delay-for", "0", "delay-every", "1h", "delay-backoff", "2", "delay-times", "4"))
	d.Collect(d.Target).Await(1)
	var before admin.Schedule
	kit.Eventually(t, "the second run", func() bool { before = d.await("job"); return before.Run == 2 })

	start := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	d.must(d.Move(d.ctx, "job", admin.Move{Until: admin.Spelled(kit.Millis(start))}))
	after := d.await("job", before.Revision)
	if len(after.Next) != 3 || !after.Next[0].Time().Equal(start) || after.Next[1].Time().Sub(start) != 2*time.Hour || after.Next[2].Time().Sub(start) != 6*time.Hour {
		t.Errorf("due at %v, want %v and then waits of 2h and 4h", after.Next, start)
	}
}

func TestDeliverNowLeavesALoopAsItIs(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("report", "delay-id", "yearly", "delay-cron", "@yearly", "delay-for", "1d"))
	before := d.await("yearly")
	d.must(d.Move(d.ctx, "yearly", admin.Move{Now: true}))
	if got := d.Collect(d.Target).AwaitValue("report"); !strings.HasPrefix(got.Header("delayed-id"), "yearly-extra-") {
		t.Errorf("the copy has the id %q", got.Header("delayed-id"))
	}
	if after := d.await("yearly"); after.Revision != before.Revision || after.Due != before.Due {
		t.Errorf("the loop became %+v", after.Summary)
	}
}

func TestMoveUndoesNoLaterRequest(t *testing.T) {
	d := newDesk(t)
	move := func(id, revision string) error {
		_, err := d.Move(d.ctx, id, admin.Move{For: "2h", Revision: revision})
		return err
	}
	for _, id := range []string{"replaced", "cancelled", "unread", "mistyped"} {
		d.Produce(d.Request("v1", "delay-id", id, "delay-for", "1h"))
	}
	seen := d.await("replaced")
	d.Produce(d.Request("v2", "delay-id", "replaced", "delay-for", "1h"), d.Env.Cancel("cancelled"))
	d.AwaitCommitted()
	expectRefusal(t, move("replaced", seen.Revision), admin.CodeChanged, "replaced since")
	expectRefusal(t, move("cancelled", ""), admin.CodeNotFound, "is a cancel")

	d.bridge.Stop()
	d.Produce(kit.OnPartition(3, d.Env.Cancel("unread")), d.Request("v2", "delay-id", "mistyped", "delay-for", "soon"))
	expectRefusal(t, move("unread", ""), admin.CodeChanged, "has not been read yet")
	if err := move("mistyped", ""); err != nil {
		t.Errorf("a request that will be refused stopped a move: %v", err)
	}
}

func TestMoveNeedsExactlyOneTime(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("v", "delay-id", "a", "delay-every", "1h", "delay-end", kit.Millis(time.Now().Add(5*time.Hour))))
	d.await("a")
	for move, code := range map[admin.Move]admin.Code{
		{}: admin.CodeBadRequest, {Now: true, For: "1h"}: admin.CodeBadRequest,
		{For: "1h", Until: "2030-01-01T00:00:00Z"}: "conflict", {For: "30"}: "bad-value", {For: "1d"}: "conflict",
	} {
		_, err := d.Move(d.ctx, "a", move)
		expectRefusal(t, err, code, "")
	}
}

func TestETF1SchedulesAreSteeredInTheirOwnTopic(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	topic := env.CreateTopic(env.Topic("etf1"), 2, nil)
	env.Vars["BRIDGE_ETF1_TOPICS"] = topic
	d := openDesk(t, env)
	for _, id := range []string{"moved", "cancelled"} {
		d.Produce(&kgo.Record{Topic: topic, Partition: 1, Key: []byte(id), Value: []byte(id), Headers: kit.Headers(
			"scheduler-epoch", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10), "scheduler-target-topic", d.Target, "scheduler-target-key", "k")})
		d.await(id)
	}

	d.must(d.Admin.Cancel(d.ctx, "cancelled", ""))
	d.must(d.Move(d.ctx, "moved", admin.Move{Now: true}))
	if got := d.Collect(d.Target).AwaitValue("moved"); string(got.Key) != "k" || got.Header("scheduler-key") != "moved" {
		t.Errorf("got %+v", got.Record)
	}
	if tombstone := d.Collect(topic).Await(4)[2]; string(tombstone.Key) != "cancelled" || tombstone.Value != nil {
		t.Errorf("the cancel was %+v", tombstone.Record)
	}
	_, err := d.Get(d.ctx, "cancelled")
	expectRefusal(t, err, admin.CodeNotFound, "is a cancel")
}

func TestCancelNeedsNoRedis(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("v", "delay-id", "a", "delay-for", "1h"))
	d.await("a")
	receipt, err := newOperator(t, d.Env, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + kit.FreeAddr(t)}).Cancel(d.ctx, "a", "")
	if err != nil || !strings.Contains(receipt.Warning, "not beside its schedule") {
		t.Fatalf("got %+v, %v", receipt, err)
	}
	d.AwaitCommitted()
	_, err = d.Get(d.ctx, "a")
	expectRefusal(t, err, admin.CodeNotFound, "is a cancel")
}

func TestMoveUndoesNoUnreadCancelAll(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h", "delay-label", "tenant:9,user:42"), d.Request("", "delay-id", "b", "delay-for", "1h", "delay-label", "user:420"))
	d.AwaitCommitted()
	d.bridge.Stop()
	d.Produce(kit.OnPartition(3, &kgo.Record{Topic: d.Requests, Headers: kit.Headers("delay-action", "cancel-all", "delay-label", "user:42")}))
	d.must(d.Move(d.ctx, "b", admin.Move{For: "2h"}))
	_, err := d.Move(d.ctx, "a", admin.Move{For: "2h"})
	expectRefusal(t, err, admin.CodeChanged, "has not been read yet")
}

func TestAnImportedETF1ScheduleIsNotMovedOutOfItsDialect(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "a", "delay-until", kit.Millis(time.Now().Add(time.Hour)), "delay-resume", "schedule source=old/0/7 requested=1700000000000 etf1"))
	d.await("a")
	_, err := d.Move(d.ctx, "a", admin.Move{For: "2h"})
	expectRefusal(t, err, admin.CodeBadRequest, "scheduler-")
}

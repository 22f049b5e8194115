package api_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestACancelTellsItsResultAndAHistoryRepeatsIt(t *testing.T) {
	c := newClient(t)
	c.Produce(c.Request("v", "delay-id", "a/b", "delay-for", "0"))
	c.CollectEvents().AwaitOf("a/b", 1)
	if got := call[failure](c, "GET /schedules/a/b", "", 404); !strings.Contains(got.Error.Message, "/history") {
		t.Errorf("the look-up says %q", got.Error.Message)
	}
	if got := call[admin.Verdict](c, "DELETE /schedules/a/b?wait=1m", "", 200); got.Result != delay.EventNotPending {
		t.Errorf("after the delivery: %+v", got)
	}

	c.Produce(c.Request("v", "delay-id", "a/b", "delay-for", "1h"))
	c.AwaitCommitted()
	pending := call[admin.Schedule](c, "GET /schedules/a/b", "", 200)
	call[failure](c, "DELETE /schedules/a/b?wait=5", "", 400)
	call[failure](c, "DELETE /schedules/a/b?revision=", "", 400)
	call[failure](c, "DELETE /schedules/a/b?wait=1m&revision=other", "", 409)
	got := call[admin.Verdict](c, "DELETE /schedules/a/b?wait=1m&revision="+pending.Revision, "", 200)
	if got.Result != delay.EventCancelled || got.Event.Due != pending.Due || got.Event.Cause != got.Source {
		t.Errorf("in time: %+v", got)
	}

	var kinds []delay.EventKind
	for page, more := (admin.History{}), true; more; more = page.Cursor != "" {
		page = call[admin.History](c, "GET /schedules/a%2Fb/history?limit=2&cursor="+page.Cursor, "", 200)
		for _, event := range page.Events {
			kinds = append(kinds, event.Kind)
		}
	}
	if !slices.Equal(kinds, []delay.EventKind{delay.EventCancelled, delay.EventNotPending, delay.EventDelivered}) {
		t.Errorf("the history is %v", kinds)
	}

	t.Run("an id that ends like the route keeps its own paths", func(*testing.T) {
		c.Produce(c.Request("own", "delay-id", "a/b/history", "delay-for", "1h"))
		c.AwaitCommitted()
		call[admin.Schedule](c, "GET /schedules/a/b%2Fhistory", "", 200)
		if body := c.send("GET /schedules/a/b/history", "", 200); !strings.Contains(string(body), `"value":"own"`) {
			t.Errorf("unescaped: %s", body)
		}
		if got := call[admin.History](c, "GET /schedules/a/b/history?limit=50", "", 200); len(got.Events) != 3 {
			t.Errorf("with a query: %+v", got)
		}
	})
}

func TestWaitingCancelsHoldUpNoOtherCall(t *testing.T) {
	c := newClient(t)
	// An open transaction hides the cancels, so none gets a result.
	var hidden []*kgo.Record
	for partition := range int32(4) {
		hidden = append(hidden, kit.OnPartition(partition, c.Cancel("other")))
	}
	commit := c.LeaveTransactionOpen(hidden...)
	if got := call[admin.Verdict](c, "DELETE /schedules/a?wait=100ms", "", 202); got.Result != "" || !strings.Contains(got.Warning, "no result yet") {
		t.Errorf("when the wait ran out: %+v", got)
	}

	const waiters = 12 // more than may run at a time
	var waiting sync.WaitGroup
	for n := range waiters {
		waiting.Go(func() { call[admin.Verdict](c, fmt.Sprintf("DELETE /schedules/id-%d?wait=1m", n), "", 200) })
	}
	kit.Eventually(t, "every cancel to be sent", func() bool { return len(c.bridge.Log.Lines("sent a request for the API")) == waiters+1 })
	call[admin.Page](c, "GET /schedules", "", 200)
	commit()
	waiting.Wait()
}

func TestWithoutEventsACancelStillGoes(t *testing.T) {
	c := newClient(t, kit.WithVars(kit.Vars{"BRIDGE_EVENTS_TOPIC": "none"}))
	c.Produce(c.Request("v", "delay-id", "a", "delay-for", "1h"))
	if got := call[admin.Verdict](c, "DELETE /schedules/a?wait=1m", "", 202); !strings.Contains(got.Warning, "BRIDGE_EVENTS_TOPIC is none") {
		t.Errorf("got %+v", got)
	}
	c.AwaitCommitted()
	if got := call[failure](c, "GET /schedules/a", "", 404); strings.Contains(got.Error.Message, "history") {
		t.Errorf("the look-up says %q", got.Error.Message)
	}
	if got := call[failure](c, "GET /schedules/a/history", "", 409); got.Error.Code != admin.CodeEventsOff {
		t.Errorf("got %+v", got)
	}
}

package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestACallWithAKeyIsMadeOnceOnAnyInstance(t *testing.T) {
	c := newClient(t)
	other := *c
	other.bridge = inprocess.Start(c.Env)
	c.key, other.key = "k", "k"
	body := fmt.Sprintf(`{"target": %q, "for": "1h"}`, c.Target)

	first := call[admin.Receipt](c, "POST /schedules", body, http.StatusAccepted)
	if again := call[admin.Receipt](&other, "POST /schedules", body, http.StatusAccepted); again.Source != first.Source {
		t.Errorf("the repeat is %s, and the first %s", again.Source, first.Source)
	}
	c.send("POST /schedules", strings.Replace(body, "1h", "2h", 1), http.StatusAccepted)
	if sent := c.Collect(c.Requests).All(); len(sent) != 2 {
		t.Errorf("two different calls made %d requests", len(sent))
	}
}

func TestPreviewsAndCountsChangeNothing(t *testing.T) {
	c := newClient(t)
	c.Produce(
		c.Request("", "delay-id", "a", "delay-until", "2033-01-31T09:00:00Z", "delay-label", "user:1"),
		c.Request("", "delay-for", "1h", "delay-label", "user:1, user:10"), c.Request("", "delay-for", "1h", "delay-label", "user:"),
		c.Request("", "delay-for", "30", "delay-id", "b"), c.Request("", "delay-for", "30", "delay-id", "b"), c.Request("", "delay-for", "40"))
	c.AwaitCommitted()
	c.Collect(c.DeadLetters).Await(3)

	if plan := call[admin.Plan](c, "PATCH /schedules/a?preview=true", `{"later_by": "1 month"}`, http.StatusOK); plan.Next[0].String() != "2033-02-28T09:00:00.000Z" {
		t.Errorf("it would be due at %v", plan.Next)
	}
	c.send("PATCH /schedules/a?preview=yes", `{"for": "1h"}`, http.StatusBadRequest)
	for label, want := range map[string]int64{"user:1": 2, "user:10": 1, "user:": 1, "user": 0} {
		if got := call[admin.LabelCount](c, "GET /labels/"+label, "", http.StatusOK); got.Pending != want {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
	replay := `{"letters": [{"offset": 0}, {"offset": 1}, {"offset": 2}], "headers": [{"name": "delay-for", "value": "1h"}]}`
	got := call[map[string][]admin.Overwrite](c, "POST /dead-letters/preview", replay, http.StatusOK)["overwrites"]
	if len(got) != 2 || string(got[0].Value) != "30" || got[0].Letters != 2 {
		t.Errorf("got %+v", got)
	}
	if sent := c.Collect(c.Requests).All(); len(sent) != 6 {
		t.Errorf("%d requests were sent", len(sent)-6)
	}

	results := call[map[string][]admin.Replayed](c, "POST /dead-letters/replay", replay, http.StatusOK)["results"]
	if !strings.Contains(results[0].Warning, "same delay-id") || strings.Contains(results[1].Warning+results[2].Warning, "same delay-id") {
		t.Errorf("of two letters with one id and a third, got %+v", results)
	}
}

func TestEveryInstanceGivesTheWholeDeploymentsLateness(t *testing.T) {
	c := newClient(t)
	other := *c
	other.bridge = inprocess.Start(c.Env)
	other.bridge.AwaitMetric(kit.AtLeast(8), "delaybridge_shards_owned")
	var requests []*kgo.Record
	for n := range 64 {
		requests = append(requests, c.Request("", "delay-id", fmt.Sprint(n), "delay-for", "0"))
	}
	c.Produce(requests...)

	var figures [2]admin.Lateness
	for i, instance := range []*client{c, &other} {
		kit.Eventually(t, "all the deliveries to be counted", func() bool {
			if l := call[admin.Stats](instance, "GET /stats", "", http.StatusOK).Lateness; l != nil {
				figures[i] = *l
			}
			return figures[i].Deliveries == 64
		})
	}
	if figures[0] != figures[1] || figures[0].P99 <= 0 {
		t.Errorf("got %+v", figures)
	}
}

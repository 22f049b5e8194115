package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

type failure struct{ Error admin.Error }

func TestASchedulesWholeLife(t *testing.T) {
	c := newClient(t)
	body := fmt.Sprintf(`{"target": %q, "partition": 0, "every": "1h", "backoff": 2, "times": 3, "jitter": "1s", "end": "%d",
		"key": "", "value": {"base64": "/wA="}, "headers": [{"name": "a", "value": null}, {"name": "a", "value": "2"}]}`,
		c.Target, time.Now().AddDate(1, 0, 0).Unix())
	if plan := call[admin.Plan](c, "POST /preview", body, 200); len(plan.Next) != 3 || plan.Next[2]-plan.Next[1] != 4*3_600_000 {
		t.Errorf("the preview is %+v", plan)
	}
	receipt := call[admin.Receipt](c, "POST /schedules", body, 202)
	c.AwaitCommitted()

	path := "/schedules/" + string(receipt.ID)
	got := call[admin.Schedule](c, "GET "+path, "", 200)
	if got.Source != receipt.Source || got.Key == nil || string(got.Value) != "\xff\x00" || len(got.Headers) != 2 || got.Headers[0].Value != nil || got.Loop.Backoff != "2" {
		t.Errorf("got %+v", got)
	}
	move := fmt.Sprintf(`{"for": "1d", "revision": %q}`, got.Revision)
	call[admin.Receipt](c, "PATCH "+path, move, 202)
	call[failure](c, "PATCH "+path, move, 409)
	c.AwaitCommitted()
	if moved := call[admin.Schedule](c, "GET "+path, "", 200); moved.Due <= got.Next[2] {
		t.Errorf("it is due at %v", moved.Due)
	}

	call[admin.Receipt](c, "DELETE "+path, "", 202)
	c.AwaitCommitted()
	call[failure](c, "GET "+path, "", 404)
	if requests := c.Collect(c.Requests).All(); len(requests) != 3 {
		t.Errorf("the request topic has %d records, want one for each change", len(requests))
	}
}

func TestAnIDMayHoldAnyBytes(t *testing.T) {
	c := newClient(t)
	ids := []string{"/", "a/b", "a//b/", "..", ".", "a/../b", "\xff\x00", "50% off?#", " ", "{é}", strings.Repeat("\xfe", 256)}
	for _, id := range ids {
		c.Produce(c.Request(id, "delay-id", id, "delay-for", "1h"))
	}
	c.AwaitCommitted()
	for _, id := range ids {
		escaped := strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
		for _, spelled := range []string{escaped, base64.URLEncoding.EncodeToString([]byte(id)) + "?id_encoding=base64url"} {
			if got := call[admin.Schedule](c, "GET /schedules/"+spelled, "", 200); string(got.ID) != id || string(got.Value) != id {
				t.Errorf("%s gave %q, want %q", spelled, got.ID, id)
			}
		}
	}
	if got := call[admin.Schedule](c, "GET /schedules/a/b", "", 200); string(got.ID) != "a/b" {
		t.Errorf("got %q", got.ID)
	}
}

func TestALargeValueIsListedAndShownWhole(t *testing.T) {
	c := newClient(t)
	value := strings.Repeat("\x00é", 300_000)
	c.Produce(c.Request(value, "delay-id", "large", "delay-cron", "@yearly", "delay-for", "1d", "note", strings.Repeat("n", 10_000)))
	c.AwaitCommitted()
	if page := call[admin.Page](c, "GET /schedules", "", 200); len(page.Schedules) != 1 || page.Schedules[0].Loop.Cron != "@yearly" {
		t.Errorf("got %+v", page)
	}
	if got := call[admin.Schedule](c, "GET /schedules/large", "", 200); string(got.Value) != value {
		t.Errorf("got %d bytes, want %d", len(got.Value), len(value))
	}
}

func TestListFiltersAndPages(t *testing.T) {
	c := newClient(t)
	for hour, id := range []string{"a1", "b2", "a3", "a4", "b5"} {
		c.Produce(c.Request("", "delay-id", id, "delay-for", fmt.Sprintf("%dh", hour+1), "delay-target", "to-"+id[:1]))
	}
	c.AwaitCommitted()
	for query, want := range map[string][]string{
		"": {"a1", "b2", "a3", "a4", "b5"}, "target=to-b": {"b2", "b5"}, "id_prefix=a&from=90m": {"a3", "a4"},
		"from=now&to=" + time.Now().Add(150*time.Minute).UTC().Format(time.RFC3339): {"a1", "b2"}, "target=none": nil,
	} {
		var got []string
		for page, more := (admin.Page{}), true; more; more = page.Cursor != "" {
			page = call[admin.Page](c, "GET /schedules?limit=2&cursor="+page.Cursor+"&"+query, "", 200)
			for _, schedule := range page.Schedules {
				got = append(got, string(schedule.ID))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", query, got, want)
		}
	}
}

func TestDeadLettersAndStats(t *testing.T) {
	c := newClient(t)
	c.Produce(c.Request("v", "delay-id", "a", "delay-for", "30"), c.Request("later", "delay-cron", "@yearly", "delay-for", "1d"))
	c.Collect(c.DeadLetters).Await(1)
	if page := call[admin.LetterPage](c, "GET /dead-letters?id=a", "", 200); len(page.Letters) != 1 || page.Letters[0].Code != "bad-value" {
		t.Errorf("got %+v", page)
	}
	if letter := call[admin.Letter](c, "GET /dead-letters/0/0", "", 200); string(letter.Value) != "v" || letter.Target != c.Target {
		t.Errorf("got %+v", letter)
	}
	replayed := call[struct{ Results []admin.Replayed }](c, "POST /dead-letters/replay",
		`{"letters": [{"partition": 0, "offset": 0}, {"partition": 9, "offset": 0}], "headers": [{"name": "delay-for", "value": "0"}]}`, 200)
	if r := replayed.Results; r[0].Source == "" || r[1].Error.Code != admin.CodeNotFound {
		t.Errorf("got %+v", r)
	}
	c.Collect(c.Target).AwaitValue("v")

	kit.Eventually(t, "the delivery to show in the activity", func() bool {
		stats := call[admin.Stats](c, "GET /stats", "", 200)
		return stats.Pending == 1 && slices.ContainsFunc(stats.Activity, func(s admin.Sample) bool { return s.Deliveries > 0 })
	})
}

func TestMistakesAreExplainedAndSendNothing(t *testing.T) {
	c := newClient(t)
	for _, mistake := range []struct {
		request, body string
		status        int
		text          string
	}{
		{"GET /schedules?limit=501", "", 400, "from 1 to 500"},
		{"GET /schedules?limit=many", "", 400, "whole number"},
		{"GET /schedules?prefix=a", "", 400, "id_prefix"},
		{"GET /schedules?cursor=AA", "", 400, "cursor"},
		{"GET /schedules?from=2030-01-01T09:00:00", "", 400, "offset"},
		{"GET /schedules/*?id_encoding=base64url", "", 400, "base64url"},
		{"DELETE /schedules/", "", 400, "no id"},
		{"DELETE /schedules/" + strings.Repeat("x", 257), "", 422, "256"},
		{"PATCH /schedules/none", `{"now": true}`, 404, "not pending"},
		{"PATCH /schedules/none", `{"now": "yes"}`, 400, "now cannot be"},
		{"PUT /schedules", "", 405, "GET, POST"},
		{"GET /nothing", "", 404, "openapi.yaml"},
		{"GET /dead-letters?cursor=!", "", 400, "cursor"},
		{"GET /dead-letters/0/-1", "", 404, "no dead letter"},
		{"GET /dead-letters/a/b", "", 400, "whole numbers"},
		{"POST /dead-letters/replay", `{}`, 400, "from 1 to 1000"},
		{"POST /schedules", ``, 400, "JSON"},
		{"POST /schedules", `{"target": "t", "for": "1s"} {}`, 400, "follows"},
		{"POST /schedules", `{"target": "t", "delay": "1s"}`, 400, "unknown field"},
		{"POST /schedules", `{"target": "t", "for": true}`, 400, "string or a number"},
		{"POST /schedules", `{"target": "t", "for": 30}`, 422, "no unit"},
		{"POST /schedules", `{"target": "t", "for": "1s", "id": ""}`, 422, "empty"},
		{"POST /schedules", `{"target": "` + c.Requests + `", "for": "1s"}`, 422, "request topic"},
		{"POST /schedules", `{"target": "t", "for": "1s", "headers": [{"name": "Delay_Action", "value": "cancel"}]}`, 400, "belongs in a field"},
		{"POST /schedules", `{"target": "t", "for": "1s", "value": "` + strings.Repeat("x", 3<<19) + `"}`, 422, "max.message.bytes"},
		{"POST /schedules", `{"value": "` + strings.Repeat("x", 2<<20) + `"}`, 413, "straight to Kafka"},
	} {
		if got := call[failure](c, mistake.request, mistake.body, mistake.status); !strings.Contains(got.Error.Message, mistake.text) {
			t.Errorf("%s: got %q, want it to say %q", mistake.request, got.Error.Message, mistake.text)
		}
	}
	if sent := c.Collect(c.Requests).All(); len(sent) > 0 {
		t.Errorf("%d requests were sent", len(sent))
	}
}

func TestProbesNeedNoTokenAndAnOutageIsA503(t *testing.T) {
	redis := kit.NewProxy(t, strings.TrimPrefix(kit.SharedServers(t).RedisURL, "redis://"))
	c := newClient(t, kit.WithVars(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + redis.Addr}))
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 200, "/api/v1/stats": 401} {
		if got, _, err := c.bridge.Get(path); got != want {
			t.Errorf("%s: got %d, %v; want %d", path, got, err, want)
		}
	}
	redis.Refuse()
	defer redis.Heal()
	if got := call[failure](c, "GET /schedules/a", "", 503); got.Error.Code != admin.CodeUnavailable {
		t.Errorf("got %+v", got)
	}
	if lines := c.bridge.Log.Lines(token); len(lines) > 0 {
		t.Errorf("the token was logged: %v", lines)
	}
}

func TestStatsDescribeAnOpenTransaction(t *testing.T) {
	c := newClient(t)
	c.LeaveTransactionOpen(kit.OnPartition(3, c.Request("a", "delay-for", "1h")))
	type stats struct {
		State string
		Kafka struct {
			Open []admin.OpenTransaction `json:"open_transactions"`
		}
	}
	var got stats
	kit.Eventually(t, "the state open-transaction", func() bool {
		got = call[stats](c, "GET /stats", "", http.StatusOK)
		return got.State == "open-transaction"
	})
	if open := got.Kafka.Open; len(open) != 1 || open[0].Topic != c.Requests || open[0].Partition != 3 || open[0].Hidden != 1 {
		t.Errorf("got %+v", open)
	}
}

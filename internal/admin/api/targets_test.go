package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestTargetsSayWhyTheyWait(t *testing.T) {
	c := newClient(t)
	missing, limited := c.Topic("missing"), c.CreateTopic(c.Topic("limited"), 1, nil)
	call[admin.Steered](c, "PUT /targets/"+limited, `{"rate": 0.001}`, 200)
	call[admin.Steered](c, "PUT /targets/"+c.Target, `{"paused": true, "rate": 500}`, 200)
	time.Sleep(2 * shard.PolicyDelay)
	for _, target := range []string{c.Target, missing, limited, limited, limited} {
		c.Produce(c.Request("", "delay-for", "0", "delay-target", target))
	}
	c.Produce(c.Request("", "delay-for", "1h", "delay-target", "later"))

	var got []admin.Target
	defer func() { t.Logf("the targets were %+v", got) }()
	kit.Eventually(t, "three targets to wait", func() bool {
		got = call[admin.Targets](c, "GET /targets", "", 200).Targets
		// The limit lets one message go, unless a busy machine misses its moment.
		return len(got) == 4 && got[0].Overdue >= 2 && got[0].Waiting != "" && got[1].Overdue == 1 && got[1].LastError != "" && got[2].Overdue == 1
	})
	for i, want := range []admin.Wait{admin.WaitLimited, admin.WaitMissing, admin.WaitPaused, ""} {
		if got[i].Waiting != want || (got[i].Lateness > 0) != (want != "") || (got[i].LastError != "") != (want == admin.WaitMissing) {
			t.Errorf("%+v should be waiting as %q", got[i], want)
		}
	}
	kit.Eventually(t, "stats to name the missing target", func() bool {
		stats, limited := call[admin.Stats](c, "GET /stats", "", 200), call[admin.Targets](c, "GET /targets", "", 200).Targets[0]
		return stats.State == admin.Late && strings.Contains(stats.Explanation, missing) && stats.OnPolicy == limited.Overdue+1 && stats.Retrying == 1
	})
}

func TestSteeringChangesOnlyWhatItNames(t *testing.T) {
	c := newClient(t)
	for _, step := range []struct {
		body   string
		paused bool
		rate   float64
	}{{`{"rate": 2.5}`, false, 2.5}, {`{"paused": true}`, true, 2.5}, {`{"paused": true}`, true, 2.5}, {`{"rate": null}`, true, 0}, {`{"paused": false}`, false, 0}} {
		got := call[admin.Steered](c, "PUT /targets/"+c.Target, step.body, 200)
		if got.Paused != step.paused || (got.Rate == nil) != (step.rate == 0) || got.Rate != nil && *got.Rate != step.rate || len(got.Warnings) > 0 {
			t.Errorf("%s gave %+v", step.body, got)
		}
	}
	if got := call[admin.Targets](c, "GET /targets", "", 200); len(got.Targets) > 0 {
		t.Errorf("%+v are left", got.Targets)
	}
	if got := call[admin.Steered](c, "PUT /targets/misspelt", `{"paused": true}`, 200); len(got.Warnings) != 1 {
		t.Errorf("a topic that does not exist gave %+v", got)
	}
}

func TestBadSteeringIsRefusedWithItsFix(t *testing.T) {
	c := newClient(t)
	for _, bad := range []struct {
		topic, body string
		status      int
		says        string
	}{
		{"a", `{}`, 400, "give paused, rate or both"},
		{"a", `{"rate": 0}`, 400, "pause the target"},
		{"a", `{"rate": -1}`, 400, "from 0.001 to 100000"},
		{"a", `{"rate": "500"}`, 400, "rate must be a number"},
		{"a", `{"pause": true}`, 400, `unknown field "pause"`},
		{"a%20b", `{"paused": true}`, 422, "not a topic name"},
		{"a%20", `{"paused": true}`, 400, "spaces around it"},
		{c.DeadLetters, `{"paused": true}`, 422, c.DeadLetters},
	} {
		if got := call[failure](c, "PUT /targets/"+bad.topic, bad.body, bad.status); !strings.Contains(got.Error.Message, bad.says) {
			t.Errorf("%s for %s gave %+v", bad.body, bad.topic, got.Error)
		}
	}
}

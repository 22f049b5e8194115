package admin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/admin"
)

// apply returns each step as text, and checks that just those that should be sent were.
func (d *desk) apply(prune bool, lines ...string) (steps, unpruned string) {
	d.t.Helper()
	file := strings.ReplaceAll(strings.Join(lines, "\n"), "{", fmt.Sprintf(`{"target": %q, `, d.Target))
	plan, err := d.PlanApply(d.ctx, strings.NewReader(file), "app", prune, func(int64) {})
	if err != nil {
		d.t.Fatal(err)
	}
	d.Apply(d.ctx, &plan)
	var texts []string
	for _, step := range plan.Steps {
		if step.Sends() != (step.Source != "") {
			d.t.Errorf("got %+v", step)
		}
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s %s %s", step.Verb, step.ID, strings.Join(step.Differences, "+"))))
	}
	return strings.Join(texts, ", "), plan.Unpruned
}

func TestApplyMakesALabelMatchAFile(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "foreign", "delay-for", "1h", "delay-label", "other"))
	const (
		daily  = `{"id": "daily", "cron": "0 9 29 2 *", "value": "v", "label": "own"}`
		hourly = `{"id": "hourly", "every": "1h"}`
		once   = `{"id": "once", "for": "1h"}`
	)
	expect := func(prune bool, want string, lines ...string) {
		t.Helper()
		if got, unpruned := d.apply(prune, lines...); got != want || unpruned != "" {
			t.Errorf("got %q and %q, want %q", got, unpruned, want)
		}
	}
	expect(true, "add daily, add hourly, add once, over past", daily, hourly, once, `{"id": "past", "until": "2020-01-01T00:00:00Z"}`)
	before := d.await("hourly")
	expect(true, "unchanged daily, unchanged hourly, unchanged once", daily, `{"id": "hourly", "every": "PT60M"}`, once)
	expect(false, "change daily times+value, unchanged hourly, extra once", `{"id": "daily", "cron": "0 8 29 2 *", "label": "own"}`, hourly)

	for bad, want := range map[string]string{
		`{"id": "daily", "cron": "0 9"}`: "bad", `{"cron": "@daily"}`: "bad", `{"id": "once", "action": "cancel"}`: "bad", "oops": "bad", hourly: "bad hourly",
		`{"id": "daily", "cron": "@daily", "unique_for": "1h"}`: "bad",
		`{"id": "new", "for": "1h", "action": "delete"}`:        "bad",
	} {
		got, unpruned := d.apply(true, hourly, bad)
		if !strings.HasPrefix(got, "unchanged hourly, "+want+", extra") || strings.Contains(got, "remove") || unpruned != "the file has a bad line" {
			t.Errorf("%s: got %q and %q", bad, got, unpruned)
		}
	}
	if got, unpruned := d.apply(true); strings.Count(got, "extra") != 3 || !strings.HasPrefix(unpruned, "the file is empty") {
		t.Errorf("an empty file: got %q and %q", got, unpruned)
	}

	expect(true, "unchanged hourly, remove once times, remove daily", hourly, `{"id": "once", "until": "2020-01-01T00:00:00Z"}`)
	d.AwaitCommitted()
	page, err := d.List(d.ctx, admin.Filter{}, "", admin.MaxLimit)
	if err != nil || len(page.Schedules) != 2 || d.await("hourly").Revision != before.Revision || len(d.Collect(d.Target).All()) > 0 {
		t.Errorf("left %+v, %v", page.Schedules, err)
	}
}

func TestApplyAddsItsLabelToAQuotedList(t *testing.T) {
	d := newDesk(t)
	d.apply(false, `{"id": "a", "for": "1h", "action": "Schedule", "label": "\"user:42,tenant:9\""}`)
	if got := strings.Join(d.await("a").Labels, " "); got != "app tenant:9 user:42" {
		t.Errorf("the labels are %s", got)
	}
}

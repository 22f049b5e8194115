package consumer

import (
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func TestGrammar1KnowsOnlyItsOwnHeadersActionsAndForms(t *testing.T) {
	for _, c := range []struct {
		headers []string
		known   bool
	}{
		{[]string{"Delay_For", "1s", "delay-action", " Schedule ", "traceparent", "00"}, true},
		{[]string{"delay-for", "1s", "delay-label", " "}, true},
		{[]string{"delay-action", "ensure", "delay-action", "cancel", "delay-label", "x"}, true},
		{[]string{"delay-for", "1s", "DELAY_EXPIRE_AFTER", "1h"}, false},
		{[]string{"delay-id", "a", "delay-unique-for", "1h"}, false},
		{[]string{"delay-id", "a", "delay-resume", "window"}, false},
		{[]string{"delay-action", "cancel-all"}, false},
		{[]string{"delay-for", "0 months 1d", "delay-cron", "*/60 0/1 * * *", "delay-end", "1.89608E+12"}, true},
		{[]string{"delay-for", "1 month", "delay-for", "-999999999d", "delay-until", ""}, true},
		{[]string{"delay-until", "2030-07-04 14:05 PDT", "delay-timezone", "America/Los_Angeles"}, true},
		{[]string{"delay-action", "cancel", "delay-for", "1 month"}, true},
		{[]string{"delay-until", "2030-07-04 14:05 PDT"}, false},
		{[]string{"delay-until", "[2030,1,31,9,0]", "delay-timezone", "UTC"}, false},
		{[]string{"delay-every", "1h", "delay-end", "at(2030-01-31T09:00:00Z)"}, false},
		{[]string{"Delay_For", "P1M"}, false},
		{[]string{"delay-every", "rate(5 minutes)"}, false},
		{[]string{"delay-every", "1 month on day 31 at 09:00"}, false},
		{[]string{"delay-for", "1s", "delay-jitter", "1.000000000"}, false},
		{[]string{"delay-cron", "cron(0 12 * * ? *)"}, false},
		{[]string{"delay-cron", "0 30/30 * * * ?"}, false},
	} {
		var headers []kafka.Header
		for i := 0; i < len(c.headers); i += 2 {
			headers = append(headers, kafka.Header{Key: c.headers[i], Value: []byte(c.headers[i+1])})
		}
		if err := checkGrammar1(headers); (err == nil) != c.known {
			t.Errorf("%q got %v", c.headers, err)
		}
	}
}

func TestTheGrammarBeginsWhereTheFormerReleaseStoppedReading(t *testing.T) {
	for name, c := range map[string]struct {
		mark           mark
		upgraded, want int64
	}{
		"a new deployment":          {mark{}, 0, 0},
		"stored past its commit":    {mark{Format: 1, GrammarSince: 40}, 45, 45},
		"Redis was lost":            {mark{Format: 1, GrammarSince: 40}, 0, 40},
		"the group was lost":        {mark{}, 45, 45},
		"an old snapshot came back": {mark{Format: 2, Grammar: grammar, GrammarSince: 40}, 45, 40},
	} {
		p, statuses := &partitionState{partition: &partition{}}, make([]shard.Status, entry.Shards)
		statuses[5].UpgradedAt = map[entry.Source]int64{p.source: c.upgraded}
		p.adopt(c.mark, "policy")
		if p.load(statuses); p.fetchRequest().mark.GrammarSince != c.want {
			t.Errorf("%s: the grammar holds from %d, want %d", name, p.mark.GrammarSince, c.want)
		}
	}
}

package delay_test

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/delay"
)

func TestABadResumeIsRefusedLikeAnyBadHeader(t *testing.T) {
	t.Parallel()
	const once, origin = "id=a|until=2024-01-15T13:00:00Z|resume=", " source=requests/3/7 requested=1705320000000"
	for text, want := range map[string]string{
		once + "yes":                                           `bad-value: delay-resume "yes" does not start with schedule`,
		once + "schedule":                                      "lacks source or requested",
		once + "schedule source=requests/3/7":                  "lacks source or requested",
		once + "schedule source=\x1b/3/7 requested=1":          `has "source=\x1b/3/7"`,
		once + "schedule" + origin + " run=0":                  `has "run=0"`,
		once + "schedule" + origin + " run=9007199254740993":   `has "run=9007199254740993"`,
		once + "schedule" + origin + " etf1=no":                `has "etf1=no"`,
		once + "window" + origin:                               `has "source=requests/3/7"`,
		once + "schedule" + origin + " run=2":                  "add delay-every or delay-cron",
		once + "schedule" + origin + " run=4|every=1s|times=3": "ends the loop before run 4",
		once + "schedule" + origin + "|target=":                "delay-target is missing",
		once + "schedule" + origin + "|id=":                    `delay-id "" is empty`,
		once + "skipped" + origin:                              "needs delay-unique-for",
		"until=2024-01-15T13:00:00Z|resume=window":             "needs delay-id",
		"id=a|cron=@daily|resume=schedule" + origin:            "needs delay-until",
		"id=a|until=2024-01-15T09:00:00Z|every=1s|missed=all|resume=schedule" + origin + " run=50000": "leaves 10801 occurrences",
	} {
		if _, err := delay.Parse(written(text), requestTime); codeOf(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

package delay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
)

var endOfJanuary = time.Date(2030, time.January, 31, 9, 0, 0, 0, time.UTC)

func TestMonthsAndOtherSchedulersForms(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"for=12 months":                    "2031-01-31T09:00",
		"for=P1M":                          "2030-02-28T09:00",
		"for=10y":                          "2040-01-31T09:00",
		"for=P1Y2M3DT4H":                   "2031-04-03T13:00",
		"for=in a month":                   "2030-02-28T09:00",
		"for=1 month ago":                  "2030-01-31T09:00",
		"for=6mo|timezone=Europe/Paris":    "2030-07-31T08:00",
		"for=1mo|timezone=-10:00":          "2030-03-01T09:00",
		"every=1 month":                    "2030-02-28T09:00 2030-03-31T09:00 2030-04-30T09:00",
		"every=1 month|for=0":              "2030-01-31T09:00 2030-02-28T09:00 2030-03-31T09:00",
		"every=1 month|for=1 month":        "2030-02-28T09:00 2030-03-31T09:00",
		"every=2y|until=2032-02-29T00:00Z": "2032-02-29T00:00 2034-02-28T00:00 2036-02-29T00:00",
		"every=1 month on day 31 at 6:30|until=2030-02-01T00:00Z":    "2030-02-01T00:00 2030-03-31T06:30",
		"every=P1M|until=2030-02-10 02:30|timezone=America/New_York": "2030-02-10T07:30 2030-03-10T07:00 2030-04-10T06:30",
		"every=P1M|until=2030-10-03 01:30|timezone=America/New_York": "2030-10-03T05:30 2030-11-03T05:30 2030-12-03T06:30",

		"every=rate(5 minutes)":                          "2030-01-31T09:05 2030-01-31T09:10",
		"until=at(2030-02-01T09:00:00)|timezone=UTC":     "2030-02-01T09:00",
		"until=[2030,2,1,9,5]|timezone=Asia/Tokyo":       "2030-02-01T00:05",
		"until=[2030, 2, 1]|timezone=UTC":                "2030-02-01T00:00",
		"until=[2030,2,1,9,0,59,999999999]|timezone=UTC": "2030-02-01T09:01",
		"until=Thu Jul 04 14:05:00 PDT 2030":             "2030-07-04T21:05",
	} {
		request, err := delay.Parse(written(text), endOfJanuary)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for _, due := range dueTimes(request, len(strings.Fields(want))) {
			got = append(got, time.UnixMilli(due).UTC().Format("2006-01-02T15:04"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: due at %s, want %s", text, got, want)
		}
	}
}

func TestMonthsAndOtherSchedulersFormsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for text, phrase := range map[string]string{
		"for=5M":                         "minutes or months",
		"for=1y6m":                       "minutes or months",
		"for=1.5 months":                 "whole months",
		"for=121 months":                 "10 years",
		"for=99999999999999999999y":      "10 years",
		"every=11y":                      "10 years",
		"every=-1mo":                     "negative",
		"every=1 month 2 days":           "whole months",
		"every=1mo|backoff=2":            "cannot grow",
		"every=1mo|jitter=28d":           "shorter jitter",
		"every=1mo on day 31 at 09:00":   "delay-until",
		"every=1mo on day 32 at 09:00":   "does not exist",
		"for=1s|jitter=1mo":              "no fixed length",
		"every=cron(0 12 * * ? *)":       "delay-cron",
		"every=0 9 * * *":                "delay-cron",
		"until=at(2030-02-01T09:00:00)":  "delay-timezone",
		"until=[2030,2,30]|timezone=UTC": "does not exist",
		"until=2030-02-01 09:00 PDT":     "not in use on that date",
	} {
		if _, err := delay.Parse(written(text), endOfJanuary); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: error = %v, want one with %q", text, err, phrase)
		}
	}
}

func TestSkippingMonthsGivesWhatSteppingDoes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"every=1mo|until=2024-01-31 02:30|timezone=Europe/Paris", "every=5mo|until=2024-01-01 00:00|timezone=Pacific/Auckland"} {
		request := mustParse(t, text)
		first := delay.Occurrence{Due: request.Due, Run: 1}
		for o := first; o.Run < 100; {
			next, _ := request.Loop.Next(o)
			for _, after := range []time.Time{o.Due, next.Due.Add(-time.Millisecond)} {
				if got, _ := request.Loop.FirstAfter(first, after); got != next {
					t.Fatalf("%s: after %v comes %v, want %v", text, after, got, next)
				}
			}
			o = next
		}
	}
}

func TestABareNumberIsSecondsOnlyIfSpringSaysThatItIsADuration(t *testing.T) {
	t.Parallel()
	const duration = `{"delay-for":"java.time.Duration"}`
	for _, c := range []struct {
		value, types string
		read         bool
	}{
		{"1800.000000000", duration, true},
		{"1.8E+3", `{"Delay_For":"java.time.Duration"}`, true},
		{"1800000", duration, false},
		{"1800.000000000", `{"delay-for":"java.lang.Double","delay-jitter":"java.time.Duration"}`, false},
		{"1800.000000000", "", false},
	} {
		request, err := delay.Parse(append(written("for="+c.value), pairs("spring_json_header_types", c.types)...), requestTime)
		if (err == nil) != c.read || c.read && request.Due.Sub(requestTime) != 30*time.Minute {
			t.Errorf("%+v: due at %v, %v", c, request.Due, err)
		}
	}
}

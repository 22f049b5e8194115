package calendar

import (
	"strings"
	"testing"
	"time"
)

func TestDialectsOfCron(t *testing.T) {
	t.Parallel()
	monday := time.Date(2024, time.January, 15, 12, 0, 0, 0, time.UTC)
	for expression, want := range map[string]string{
		"@Hourly":             "2024-01-15 13:00:00",
		"@weekly":             "2024-01-21 00:00:00",
		"@monthly":            "2024-02-01 00:00:00",
		"@annually":           "2025-01-01 00:00:00",
		" 00  09\t* * sat ":   "2024-01-20 09:00:00",
		"0 9 * march Tuesday": "2024-03-05 09:00:00",
		"0 9 * * SAT-SUN":     "2024-01-20 09:00:00",
		"0 9 * * 6-7":         "2024-01-20 09:00:00",
		"0 22-2 * * *":        "2024-01-15 22:00:00",
		"*/60 */24 * * *":     "2024-01-16 00:00:00",
		"0 0 1 * FRI":         "2024-01-19 00:00:00",
		"0 0 */2 * FRI":       "2024-01-17 00:00:00",
		"0 0/5 14 * * ?":      "2024-01-15 14:00:00",
		"0 15 10 ? * WED":     "2024-01-17 10:15:00",
		"0 0 9 * * 2":         "2024-01-16 09:00:00",
		"0 0 L 2 *":           "2024-02-29 00:00:00",
		"0 0 LW 3 *":          "2024-03-29 00:00:00",
		"0 0 20W * *":         "2024-01-19 00:00:00",
		"0 0 0 ? * TUE#1":     "2024-02-06 00:00:00",
		"0 0 * * 5L":          "2024-01-26 00:00:00",
		"0 0 * * FRIL":        "2024-01-26 00:00:00",
	} {
		schedule, err := Parse(expression)
		if err != nil {
			t.Errorf("%q %v", expression, err)
			continue
		}
		if next, _ := schedule.Next(monday, time.UTC); next.Format(time.DateTime) != want {
			t.Errorf("%q is next at %v, want %s", expression, next, want)
		}
	}
}

func TestDoubtfulExpressionsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for expression, phrase := range map[string]string{
		"":                             "5 fields",
		"0 0 9 * * ? 2030":             "5 fields",
		"@reboot":                      "shorthand",
		"@every 5m":                    "delay-every",
		"CRON_TZ=Asia/Tokyo 0 9 * * *": "delay-timezone",
		"0 0 9 ? * 2-6":                "Quartz",
		"0 9 * * ? *":                  "month field",
		"0 9 * * * /bin/true":          "day-of-week field",
		", * * * * *":                  "second field",
		"*-5 * * * *":                  "minute field",
		"*/90 * * * *":                 "minute field",
		"*/0 * * * *":                  "minute field",
		"H * * * *":                    "minute field",
		"0 24 * * *":                   "hour field",
		"0 0 0 * *":                    "day-of-month field",
		"0 0 * * 8":                    "day-of-week field",
		"0 0 * * FRI-TUE/2":            "day-of-week field",
	} {
		if _, err := Parse(expression); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: error = %v, want one with %q", expression, err, phrase)
		}
	}
}

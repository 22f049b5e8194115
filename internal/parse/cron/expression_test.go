package cron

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
		"0 0 */1 * FRI":       "2024-01-19 00:00:00",
		"0 0 * * */7":         "2024-01-21 00:00:00",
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
		if schedule.Foreign() {
			t.Errorf("%q is taken for a form that the first grammar refused", expression)
		}
	}
}

func TestDoubtfulExpressionsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for expression, phrase := range map[string]string{
		"":                             "5 fields",
		"0 0 9 * * ? 2030":             "delay-end",
		"0 0 9 * * ? 2030-2032":        "delay-end",
		"0 0 9 * * ? */2":              "delay-end",
		"0 9 * * * 2030":               "delay-end",
		"cron(0 9 * * ? 2030)":         "delay-end",
		"cron(0 9 * * ?)":              "EventBridge's 6 fields",
		"cron(0 9 ? * 0 *)":            "1 to 7",
		"0 0 9 ? * 6L *":               "day's name",
		"0 18 ? * MON-FRI *":           "year",
		"rate(5 minutes)":              "delay-every",
		"at(2030-01-31T09:00:00)":      "delay-until",
		"0 9 * * MON, WED":             "space",
		"0 9 1, 15 * *":                "space",
		"0 9 * * MON - FRI":            "space",
		"0 9 * * * America/Chicago":    "delay-timezone",
		"0 0 9 * * ? UTC":              "delay-timezone",
		"@daily Europe/Paris":          "delay-timezone",
		"0 9 * * MON 30":               "seconds come last",
		"0 9 * * * root backup":        "command",
		"0 9 * * * # daily":            "comment",
		"*/120 * * * *":                "delay-every",
		"0 */36 * * *":                 "delay-every",
		"0 0 */45 * *":                 "delay-every",
		"0 0 L-5W * MON":               "day-of-month field",
		"@reboot":                      "shorthand",
		"@every 5m":                    "delay-every",
		"CRON_TZ=Asia/Tokyo 0 9 * * *": "delay-timezone",
		"0 0 9 ? * 2-6":                "Quartz",
		"0 9 * * ? *":                  "year",
		"0 9 * * * /bin/true":          "command",
		", * * * * *":                  "second field",
		"*-5 * * * *":                  "minute field",
		"*/90 * * * *":                 "delay-every",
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

// foreignForms are next at these times after 8 January 2030.
var foreignForms = map[string]string{
	"0 0 12 ? * MON-FRI *":  "2030-01-08 12:00:00",
	"cron(0 12 * * ? *)":    "2030-01-08 12:00:00",
	"cron(0 12 ? * 2 *)":    "2030-01-14 12:00:00",
	"cron(0 12 ? * 1,7 *)":  "2030-01-12 12:00:00",
	"cron(0 12 ? * 6L *)":   "2030-01-25 12:00:00",
	"cron(0 12 ? * 3#3 *)":  "2030-01-15 12:00:00",
	"cron(0 12 ? 2 2/6 *)":  "2030-02-04 12:00:00",
	"0 0 12 ? * L":          "2030-01-12 12:00:00",
	"0 0 1 */12 *":          "2031-01-01 00:00:00",
	"0 30/30 * * * ?":       "2030-01-08 00:30:00",
	"0 12/12,20-22/5 * * *": "2030-01-08 12:00:00",
	"0 0 */31 * *":          "2030-02-01 00:00:00",
	"0 9 * * 05":            "2030-01-11 09:00:00",
	"0 9 * * 04-05":         "2030-01-10 09:00:00",
	"0 15 10 L-5W * ?":      "2030-01-25 10:15:00",
	"0 15 10 L-4W * ?":      "2030-01-28 10:15:00",
	"0 15 10 L-29W 6 ?":     "2030-06-03 10:15:00",
}

func TestTheFormsOfQuartzAndEventBridge(t *testing.T) {
	t.Parallel()
	for expression, want := range foreignForms {
		schedule, err := Parse(expression)
		if err != nil {
			t.Errorf("%q %v", expression, err)
			continue
		}
		next, _ := schedule.Next(time.Date(2030, time.January, 8, 0, 0, 0, 0, time.UTC), time.UTC)
		if next.Format(time.DateTime) != want || !schedule.Foreign() {
			t.Errorf("%q is next at %v, want %s; foreign: %t", expression, next, want, schedule.Foreign())
		}
	}
}

func TestEveryHourFollowsRealTimeHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	clocksGoBack := time.Date(2030, time.November, 3, 0, 0, 0, 0, zone)
	for hours, want := range map[string]int64{"*": 25, "*/1": 25, "0/1": 25, "0-23": 25, "0-11,12-23": 25, "0-22": 23} {
		schedule, err := Parse("30 " + hours + " * * *")
		if err != nil {
			t.Fatal(err)
		}
		if got := schedule.Count(clocksGoBack, clocksGoBack.AddDate(0, 0, 1), zone); got != want {
			t.Errorf("the hours %s fire %d times, want %d", hours, got, want)
		}
	}
}

func FuzzCron(f *testing.F) {
	for expression := range foreignForms {
		f.Add(expression, uint32(0))
	}
	for _, expression := range []string{"@daily", "*/20 * 22-2 LW,L-3 JAN-MAR FRI#3,5L", "0 9 * * MON, WED UTC"} {
		f.Add(expression, uint32(26_000_000))
	}
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		schedule, err := Parse(expression)
		if err != nil {
			return
		}
		after := time.Date(2030, time.January, 1, 0, 0, int(seconds%(1<<28)), 0, time.UTC)
		next, matches := schedule.Next(after, zone)
		if matches && (!next.After(after) || schedule.Count(after, next, zone) != 1) {
			t.Fatalf("after %v comes %v, and %d are counted", after, next, schedule.Count(after, next, zone))
		}
	})
}

func TestAMisspeltWeekdayIsNotTakenForACommand(t *testing.T) {
	if _, err := Parse("0 0 9 * * thurs"); err == nil || !strings.Contains(err.Error(), "day-of-week") {
		t.Errorf("got %v", err)
	}
}

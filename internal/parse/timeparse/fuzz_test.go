package timeparse

import (
	"testing"
	"time"
)

func FuzzPeriod(f *testing.F) {
	for _, text := range []string{"1h30m", "-P1Y2M3DT4.5S", "1 day, 2:00:00", "rate(5 minutes)", "@ 1 year 2 mons ago", "1.5e3ms", "3 months on day 31 at 09:00:00.5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		period, anyErr := AnyPeriod(text)
		if length, err := Duration(text); err == nil {
			if anyErr != nil || period != (Period{Exact: length}) {
				t.Fatalf("is %v, but also %+v, %v", length, period, anyErr)
			}
			if again, err := Duration(length.String()); err != nil || again != length {
				t.Fatalf("%v reads back as %v, %v", length, again, err)
			}
		}
		if rule, _ := Repetition(text); rule.Day != 0 && rule.Months > 0 && rule.Months <= 120 {
			if again, err := Repetition(rule.String()); err != nil || again != rule {
				t.Fatalf("%v reads back as %v, %v", rule, again, err)
			}
		}
	})
}

func FuzzInstant(f *testing.F) {
	for _, text := range []string{
		"2030-01-31T10:00:00.5+01:00", "1.8960804E9", "\x00\x00\x01\xb9\x77\x00\x00\x00", "Thu Jul 04 14:05:07 PDT 2030",
		"January 31, 2030 at 9am", "2030-01-31T10:00+01:00[Europe/Paris]", "at(2030-01-31T09:00:00)", "[2030,1,31,9,0,5,120000000]",
	} {
		f.Add([]byte(text), "Europe/Paris")
	}
	f.Fuzz(func(t *testing.T, value []byte, zoneName string) {
		zone, _ := Zone(zoneName)
		instant, err := AnyInstant(value, zone)
		if plain, plainErr := Instant(value, zone); plainErr == nil && (err != nil || !plain.Equal(instant)) {
			t.Fatalf("is %v, but also %v, %v", plain, instant, err)
		}
		if err != nil || instant.Year() > 9999 {
			return
		}
		if again, err := Instant(instant.AppendFormat(nil, time.RFC3339Nano), nil); err != nil || !again.Equal(instant) {
			t.Fatalf("%v reads back as %v, %v", instant, again, err)
		}
	})
}

package timeparse

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestDurationsAsTheyArePrintedAndTyped(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[time.Duration][]string{
		0: {"0", "0.0", "-0", "0s", "PT0S", "P0D", "0:00:00", "0 seconds"},
		90 * time.Minute: {
			"1h30m0s", "1H30M", "1h 30m", "1,5h", "1.5 hrs", "+90 minutes", "90min", "5400.0s", "5.4E6ms", "5400000 millis",
			"1 hour and 30 minutes", "1 hour, 30 minutes", "1h,30m", "in 90 minutes", "90 mins from now", "an hour and 30 minutes",
			"PT1H30M", "pt90m", "PT1.5H", "P0Y0M0DT1H30M0S", "P0DT1H30M0S", "PT5400.000S",
			"1:30:00", "01:30:00", "0 days 01:30:00", "0:01:30:00.0000000", "@ 1 hour 30 mins",
			"0 years 0 mons 0 days 1 hours 30 mins 0.0 secs", "'90m'", " \"90m\"\r\n", "\ufeff90m", "90\u00a0min",
		},
		26 * time.Hour: {
			"1d2h", "1d 2h", "P1DT2H", "PT26H", "1 day, 2:00:00", "1 day 02:00:00", "1 days 02:00:00", "1.02:00:00",
			"1:2:00:00", "1 2:00:00", "+01 02:00:00.000000", "26:00:00", "2 days -22:00:00", "1 day, 2 hours, and 0 minutes",
		},
		838*time.Hour + 59*time.Minute + 59*time.Second: {"838:59:59"},
		250 * time.Millisecond:                          {".25s", "PT0,25S", "0:00:00.250000", "00:00:00.2500000", "250000µs", "250000μs", "2.5e-1s"},
		300 * time.Millisecond:                          {"0.3s", "0.30000000000000004s"},
		30 * time.Minute:                                {"half an hour", "30M0S"},
		2 * week:                                        {"2w", "P2W", "2 Weeks", "1 week 7 days"},
		-5 * time.Second: {
			"-5s", "\u22125s", "PT-5S", "-PT5S", "-1 day, 23:59:55", "-1 days +23:59:55", "-00:00:05", "@ 5 secs ago", "0 mins -5.0 secs",
		},
		-26 * time.Hour: {"-26h0m0s", "-1d2h", "-(1d 2h)", "PT-25H-60M", "-1.02:00:00", "-1 days -02:00:00"},
	} {
		for _, text := range spellings {
			if got, err := Duration(text); err != nil || got != want {
				t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestDoubtfulDurationsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[error][]string{
		errNoUnit:     {"30", "1.5", "-5", "1h30", "1e3", `"30000"`},
		ErrUneven:     {"P1M", "P1Y", "1 month", "1 mon 2 days", "2y", "a year"},
		errCapitalM:   {"1M", "6 M", "in 3M"},
		errShortClock: {"1:30", "90:00", "1 day, 2:00"},
		errComma:      {"1,500s", "1,500,000ms"},
		errUnitOrder:  {"1m 2d", "5s5s"},
		ErrOutOfRange: {"9223372036854775807ms", "1e100s", "PT2562047788015215H30M7S", "106751d 106751h", "10675199.02:48:05.4775807"},
		errNotDuration: {
			"", "s", "P", "PT", "P1H", "PT1D", "PT1S1H", "1 500 ms", "1.500,5s", "5-10m", "1h-30m", "1:60:00", "00:30:00:00", "NaNs", "Infinity", "null",
			"30s or so", "1h,", "--5s", "\x00\x00\x00\x00\x00\x00u0", strings.Repeat("1", 300) + "s",
		},
	} {
		for _, text := range spellings {
			if got, err := Duration(text); !errors.Is(err, want) {
				t.Errorf("Duration(%q) = %v, %v; want error %q", text, got, err, want)
			}
		}
	}
}

func TestEveryGoDurationReadsBackExactly(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		want := time.Duration(random.Int64()>>random.IntN(63)) * time.Duration(1-2*random.IntN(2))
		if got, err := Duration(want.String()); err != nil || got != want {
			t.Fatalf("Duration(%q) = %v, %v", want, got, err)
		}
	}
}

func TestCounts(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"10", " 10 ", "+10", "010", "10.0", `"10"`, "\x00\x00\x00\n", "\x00\x00\x00\x00\x00\x00\x00\n"} {
		if got, err := Count([]byte(text)); err != nil || got != 10 {
			t.Errorf("Count(%q) = %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "1.000", "1,000", "0x10", "ten", "\x03\x00\x00\x00", "9223372036854775808"} {
		if got, err := Count([]byte(text)); err == nil {
			t.Errorf("Count(%q) = %d", text, got)
		}
	}
}

func TestNumbers(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"1.5", "1,5", "+1.50", `"1.5"`, "15e-1"} {
		if got, err := Number(text); err != nil || got != 1.5 {
			t.Errorf("Number(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1,500", "-2", "NaN", "Inf", "0x2", "1e999"} {
		if got, err := Number(text); err == nil {
			t.Errorf("Number(%q) = %v", text, got)
		}
	}
}

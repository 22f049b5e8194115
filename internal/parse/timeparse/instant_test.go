package timeparse

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func mustZone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := Zone(name)
	if err != nil {
		t.Fatalf("Zone(%q): %v", name, err)
	}
	return zone
}

func long(order binary.AppendByteOrder, n uint64) string { return string(order.AppendUint64(nil, n)) }

func TestInstantsAsTheyArePrintedAndTyped(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string][]string{
		"2024-02-03T04:05:06Z": {
			"1706933106", "1706933106.0", "1706933106000", "1706933106000.0", "1706933106000000", "1706933106000000000",
			"1.706933106E9", "1.706933106e+12", "@1706933106", `"\/Date(1706933106000+0100)\/"`, "1706933106\n",
			long(binary.BigEndian, 1706933106), long(binary.BigEndian, 1706933106e3),
			long(binary.BigEndian, 1706933106e6), long(binary.BigEndian, 1706933106e9),
			"2024-02-03t04:05:06z", `"2024-02-03T04:05:06.000Z"`, "2024-02-03T04:05:06.0000000+00:00", "2024-02-02T20:05:06-08:00",
			"20240203T040506Z", "20240203T050506+0100", "2024-02-03T04:05:06Z[UTC]", "2024-02-03T05:05:06[Europe/Paris]",
			"2024-02-03T05:05:06+01:00[Europe/Paris][u-ca=iso8601]", "2024-02-03T05:05:06+01:00[GMT+01:00]",
			"2024-02-03 04:05:06Z", "2024-02-03 04:05:06+00", "2024-02-03 09:35:06+05:30", "2024-02-03 04:05:06 UTC",
			"2024-02-03 05:05:06 +0100", "2024-02-03 05:05:06 +01:00", "2024-02-03 13:05:06 Asia/Tokyo", "2024/2/3 4:05:06 GMT",
			"2024-02-03 09:50:06 +0545 +0545", "2024-02-03 01:05:06 -0300 -03", "2024-02-02 22:05:06 -0600 CST m=+3600.000012345",
			"2024-02-03 06:05:06 UTC+2", "2024-02-03 06:05:06 UTC +2", "2024-02-03 05:05:06 CET +01:00",
			"Sat, 03 Feb 2024 05:05:06 +0100", "Saturday, 03-Feb-2024 04:05:06 UTC", "Sat, 03 Feb 2024 05:05:06.000000000 CET +01:00",
			"Sat Feb 03 2024 05:05:06 GMT+0100 (Central European Standard Time)", "Sat Feb 3 05:05:06 2024 +0100",
			"Sat Feb 03 04:05:06 UTC 2024", "Sat Feb  3 05:05:06 CET 2024", "Fri Feb  2 11:05:06 PM EST 2024", "Sat Feb  3 08:05:06 +04 2024",
			"Sat 03 Feb 2024 04:05:06 AM UTC", "Sat Feb 03 09:35:06 GMT+05:30 2024",
			"February 3rd, 2024 at 4:05:06\u202fa.m. UTC", "3 February 2024 13:05:06 JST", "04:05:06 UTC on the 3rd of Feb 2024",
		},
		"2024-02-03T04:05:06.25Z": {"1706933106.25", "1706933106,25", "1706933106250", "2024-02-03T04:05:06,250000000+00:00", "2024-02-03 04:05:06.25+00"},
		"2024-02-03T00:00:00Z":    {"2024-02-03 12am UTC", "2024-02-03T00:00Z", "2024-02-02T24:00:00Z", "2024-02-02T23:59:60Z", "2024-02-03Z", "2024-02-03 UTC"},
		"2024-07-03T16:00:00Z":    {"2024-07-03 12pm EDT", "Jul 3 2024 4 PM UTC", "4pm 3 July 2024 UTC"},
	} {
		for _, text := range spellings {
			// What the text says of its zone outranks the one passed in.
			for _, zone := range []*time.Location{nil, mustZone(t, "Asia/Kolkata")} {
				if got, err := Instant([]byte(text), zone); err != nil || got.Format(time.RFC3339Nano) != want {
					t.Errorf("Instant(%q, %v) = %v, %v; want %s", text, zone, got, err, want)
				}
			}
		}
	}
}

func TestInstantsWithNoOffsetAreReadInTheZone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, zone, want string }{
		{"2024-02-03T13:05", "Asia/Tokyo", "2024-02-03T04:05:00Z"},
		{"2024-02-03 13:05:06.0", "Asia/Tokyo", "2024-02-03T04:05:06Z"},
		{"Sat Feb  3 13:05:06 2024", "Asia/Tokyo", "2024-02-03T04:05:06Z"},
		{"Saturday, February 3, 2024 1:05:06 PM", "Asia/Tokyo", "2024-02-03T04:05:06Z"},
		{"2024-02-03", "Asia/Tokyo", "2024-02-02T15:00:00Z"},
		{"2024-09-08", "America/Santiago", "2024-09-08T04:00:00Z"},
		{"2024-11-03", "America/Havana", "2024-11-03T04:00:00Z"},
		{"Sat Feb 03 12:05:06 CST 2024", "Asia/Shanghai", "2024-02-03T04:05:06Z"},
		{"Fri Feb 02 22:05:06 CST 2024", "America/Chicago", "2024-02-03T04:05:06Z"},
		{"2024-11-03 01:30 CDT", "America/Chicago", "2024-11-03T06:30:00Z"},
		{"2024-11-03 01:30 CST", "America/Chicago", "2024-11-03T07:30:00Z"},
	} {
		if got, err := Instant([]byte(c.text), mustZone(t, c.zone)); err != nil || got.Format(time.RFC3339) != c.want {
			t.Errorf("Instant(%q, %s) = %v, %v; want %s", c.text, c.zone, got, err, c.want)
		}
	}
}

func TestDoubtfulInstantsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[error][]string{
		errNoZone:       {"2024-02-03T04:05:06", "2024-02-03 04:05:06.789", "Feb 3, 2024 9am"},
		errNoClock:      {"2024-02-03"},
		errDayOrMonth:   {"03/02/2024 04:05", "2/13/2024 4:05:06 AM +00:00", "03.02.2024 04:05 UTC", "24-02-03 04:05Z"},
		errDigitsOnly:   {"20240203", "202402030405", "20240203040506", "20240203040506789"},
		errTooEarly:     {"0", "30000", "999999999", "638425299060000000", "1970-01-01T00:00:00Z", "0001-01-01 00:00:00 +0000 UTC", long(binary.BigEndian, 30000)},
		errAbbreviation: {"Sat Feb 03 04:05:06 CST 2024", "2024-02-03 04:05 IST", "2024-02-03 04:05 PST", "2024-07-03 09:00 EST"},
		errNoSuchDate:   {"2024-02-30T04:05:06Z", "2024-13-01T04:05:06Z", "2024-02-03T24:01:00Z", "2024-02-03 13:00 PM UTC"},
		errWrongWeekday: {"Mon, 03 Feb 2024 04:05:06 GMT"},
		errSkipped:      {"2024-03-10 02:30 America/New_York"},
		errRepeated:     {"2024-11-03 01:30 America/New_York"},
		errUnknownZone:  {"2024-02-03T04:05:06[Mars/Olympus]"},
		errByteOrder:    {long(binary.LittleEndian, 1706933106e3), long(binary.LittleEndian, 0x018d6d243518), long(binary.LittleEndian, 1706933106)},
		ErrOutOfRange:   {"99999999999999999999", "1e300"},
		errNotInstant: {
			"", "tomorrow", "30s", "09:00", "Feb 3 09:00 UTC", "24 Feb 03 09:00 UTC", "Invalid Date", "-1706933106", "2024-02-03T04:05:06+25:00",
			"2024-02-03T05:05:06 01:00", "2024-02-03T04:05:06+01:00 PM", "2024-02-03T04:05:06Z/2024-02-04T04:05:06Z",
			"2024-02-03T04:05:06+01:00Z", "2024-02-03 04:05:06 +0100 +0200", "2024-02-03T04:05:06Z +1h", "2024-02-03+01:00",
			strings.Repeat("1", 300),
		},
	} {
		for _, text := range spellings {
			if got, err := Instant([]byte(text), nil); !errors.Is(err, want) {
				t.Errorf("Instant(%q) = %v, %v; want error %q", text, got, err, want)
			}
		}
	}
}

// Whatever the layout and zone, a value is read exactly or refused, and it is
// read if it has a numeric offset.
func TestFormattedInstantsAreNeverMisread(t *testing.T) {
	t.Parallel()
	layouts := []string{
		time.RFC3339, time.RFC1123, time.RFC1123Z, time.RFC850, time.UnixDate, time.RubyDate, time.ANSIC, time.DateTime,
		"2006-01-02 15:04:05 -0700 MST", "Mon Jan 02 2006 15:04:05 GMT-0700", "January 2, 2006 3:04:05 PM -07:00", "20060102T150405Z0700",
	}
	names := []string{
		"UTC", "America/New_York", "America/Chicago", "America/Phoenix", "America/Havana", "America/Sao_Paulo", "America/St_Johns",
		"Europe/London", "Europe/Dublin", "Europe/Paris", "Africa/Algiers", "Asia/Kolkata", "Asia/Kathmandu", "Asia/Manila",
		"Asia/Shanghai", "Australia/Brisbane", "Australia/Lord_Howe", "Pacific/Guam", "Pacific/Kiritimati",
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		layout, zone := layouts[random.IntN(len(layouts))], mustZone(t, names[random.IntN(len(names))])
		want := time.Unix(1.7e9+random.Int64N(4e8), 0).In(zone)
		text := want.Format(layout)
		for _, given := range []*time.Location{nil, zone} {
			got, err := Instant([]byte(text), given)
			if err == nil && !got.Equal(want) || err != nil && strings.Contains(layout, "07") {
				t.Fatalf("Instant(%q, %v) = %v, %v; want %v", text, given, got, err, want)
			}
		}
	}
}

func TestZonesReadBackUnderTheirNames(t *testing.T) {
	t.Parallel()
	winter := time.Date(2024, time.January, 15, 0, 0, 0, 0, time.UTC)
	for text, wantMinutes := range map[string]int{
		"UTC": 0, "utc": 0, "Z": 0, "europe/paris": 60, "AMERICA/NEW_YORK": -300, "America/New York": -300, "us/pacific": -480,
		"america/port-au-prince": -300, "Etc/GMT+2": -120, "UTC+2": 120, "+05:30": 330, "GMT-03:30": -210, `"Asia\/Tokyo"`: 540,
	} {
		zone := mustZone(t, mustZone(t, text).String())
		if _, offset := winter.In(zone).Zone(); offset != wantMinutes*60 {
			t.Errorf("Zone(%q) is %d s east", text, offset)
		}
	}
	for _, text := range []string{"", "Local", "localtime", "posix/UTC", "../UTC", "/etc/localtime", "Europe", "PST", "Pacific Standard Time", "+19:00"} {
		if zone, err := Zone(text); err == nil {
			t.Errorf("Zone(%q) = %v", text, zone)
		}
	}
}

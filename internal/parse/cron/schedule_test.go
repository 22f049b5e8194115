package cron

import (
	"archive/zip"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// A model is a cron of whole minutes, worked out by watching a clock. It
// shares no code with Schedule or its library. A nil list is a *.
type model struct {
	minutes, hours, days, weekdays []int
}

func (m model) String() string {
	field := func(values []int) string {
		if values == nil {
			return "*"
		}
		var texts []string
		for _, value := range values {
			texts = append(texts, strconv.Itoa(value))
		}
		return strings.Join(texts, ",")
	}
	return field(m.minutes) + " " + field(m.hours) + " " + field(m.days) + " * " + field(m.weekdays)
}

func (m model) matches(reading time.Time) bool {
	has := func(values []int, value int) bool { return values == nil || slices.Contains(values, value) }
	day, weekday := has(m.days, reading.Day()), has(m.weekdays, int(reading.Weekday()))
	either := m.days != nil && m.weekdays != nil
	return has(m.minutes, reading.Minute()) && has(m.hours, reading.Hour()) && (day && weekday || either && (day || weekday))
}

func readingAt(instant time.Time, zone *time.Location) time.Time {
	local := instant.In(zone)
	return time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), 0, 0, time.UTC)
}

// occurrences lists those in (from, through]. A fixed time fires at the minute
// in which the clock first reaches or passes it.
func (m model) occurrences(from, through time.Time, zone *time.Location) []time.Time {
	var fired []time.Time
	reached := readingAt(from, zone)
	for now := from.Add(time.Minute); !now.After(through); now = now.Add(time.Minute) {
		reading := readingAt(now, zone)
		fires := m.hours == nil && m.matches(reading)
		for m.hours != nil && reached.Before(reading) {
			reached = reached.Add(time.Minute)
			fires = fires || m.matches(reached)
		}
		if fires {
			fired = append(fired, now)
		}
	}
	return fired
}

// randomModel favours the hours and days around a reading.
func randomModel(random *rand.Rand, around time.Time) model {
	choose := func(lists ...[]int) []int { return lists[random.IntN(len(lists))] }
	hour := around.Hour()
	return model{
		minutes:  choose([]int{0}, []int{30}, []int{0, 15, 45}, []int{random.IntN(60)}, nil),
		hours:    choose(nil, []int{hour}, []int{(hour + 23) % 24}, []int{(hour + 23) % 24, hour, (hour + 1) % 24}),
		days:     choose(nil, nil, nil, []int{around.Day()}, []int{1 + random.IntN(31)}),
		weekdays: choose(nil, nil, nil, []int{int(around.Weekday())}, []int{random.IntN(7)}),
	}
}

func checkAround(t *testing.T, random *rand.Rand, center time.Time, zone *time.Location) {
	t.Helper()
	m := randomModel(random, center.In(zone))
	schedule, err := Parse(m.String())
	if err != nil {
		t.Fatalf("%s: %v", m, err)
	}
	from, through := center.Add(-25*time.Hour), center.Add(25*time.Hour)
	want := m.occurrences(from, through, zone)

	probes := []time.Time{from, center.Add(-time.Second), center, center.Add(time.Duration(random.Int64N(int64(2 * time.Hour))))}
	for range min(len(want), 10) {
		probes = append(probes, want[random.IntN(len(want))])
	}
	for _, probe := range probes {
		passed, _ := slices.BinarySearchFunc(want, probe.Add(1), time.Time.Compare)
		next, ok := schedule.Next(probe, zone)
		if !ok || passed < len(want) && !next.Equal(want[passed]) || passed == len(want) && !next.After(through) {
			t.Fatalf("%q in %s after %v: next = %v, want the first of %v", m, zone, probe, next, want[passed:min(passed+1, len(want))])
		}
		before, after := schedule.Count(from, probe, zone), schedule.Count(probe, through, zone)
		if before != int64(passed) || after != int64(len(want)-passed) {
			t.Fatalf("%q in %s around %v: counted %d and %d, want %d and %d", m, zone, probe, before, after, passed, len(want)-passed)
		}
	}
}

// clockChanges finds the changes of a year by comparing offsets, not through
// ZoneBounds, on which Schedule relies.
func clockChanges(year int, zone *time.Location) []time.Time {
	var changes []time.Time
	offset := func(instant time.Time) int64 { return offsetOf(instant.In(zone)) }
	for day := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.Add(24 * time.Hour) {
		if offset(day) != offset(day.Add(24*time.Hour)) {
			change := day
			for offset(change) == offset(day) {
				change = change.Add(15 * time.Minute)
			}
			changes = append(changes, change)
		}
	}
	return changes
}

func loadZone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestOddClockChangesAgreeWithTheModel(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	for name, year := range map[string]int{
		"America/New_York":    2040, // described by rule, not by table
		"America/Santiago":    2024, // the gap is at midnight
		"America/Havana":      2024, // midnight repeats
		"Australia/Lord_Howe": 2024, // half an hour
		"Antarctica/Troll":    2024, // two hours
		"Pacific/Chatham":     2024, // at 02:45
		"Pacific/Apia":        2011, // a whole day skipped
	} {
		zone := loadZone(t, name)
		changes := clockChanges(year, zone)
		if len(changes) < 2 {
			t.Fatalf("%s changed its clocks %d times in %d", name, len(changes), year)
		}
		for _, center := range append(changes, time.Date(2040, time.December, 31, 12, 0, 0, 0, time.UTC)) {
			for range 20 {
				checkAround(t, random, center, zone)
			}
		}
	}
}

func TestEveryZoneAgreesWithTheModel(t *testing.T) {
	t.Parallel()
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skipf("this Go installation has no list of zones: %v", err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	random := rand.New(rand.NewPCG(9, 10))
	for _, file := range archive.File {
		zone := loadZone(t, file.Name)
		for _, change := range clockChanges(2024+random.IntN(20), zone) {
			checkAround(t, random, change, zone)
		}
	}
}

func TestSecondsAreFoundAndCounted(t *testing.T) {
	t.Parallel()
	schedule, err := Parse("5,50-52 */20 3,23 * * *")
	if err != nil {
		t.Fatal(err)
	}
	midnight := time.Date(2024, time.January, 15, 0, 0, 0, 0, time.UTC)
	previous, count := midnight, int64(0)
	for now := midnight; now.Day() < 17; now = now.Add(time.Second) {
		if hour, minute, second := now.Clock(); hour%20 == 3 && minute%20 == 0 && slices.Contains([]int{5, 50, 51, 52}, second) {
			count++
			if next, _ := schedule.Next(previous, time.UTC); !next.Equal(now) || schedule.Count(midnight, now, time.UTC) != count {
				t.Fatalf("after %v: next = %v, want %v as number %d", previous, next, now, count)
			}
			previous = now
		}
	}
}

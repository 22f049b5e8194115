package consumer

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
)

func TestDenialsAreRememberedAcrossChangesOfSettings(t *testing.T) {
	var m mark
	m.deny("a", 10)
	m.deny("a", 20)
	m.PolicySince = 40 // after a time in which it was allowed
	m.deny("a", 45)
	m.PolicySince = 50

	for _, c := range []struct {
		target string
		offset int64
		want   standing
	}{{"a", 10, wasDenied}, {"a", 20, wasDenied}, {"a", 35, wasAllowed}, {"a", 45, wasDenied}, {"b", 15, wasAllowed}, {"a", 50, judgedNow}} {
		if got := m.standingOf(c.target, c.offset); got != c.want {
			t.Errorf("%s at %d stands as %d, want %d", c.target, c.offset, got, c.want)
		}
	}
}

func TestManyDeniedTargetsFitACommitAndNoneIsTakenForAllowed(t *testing.T) {
	const first, count = 1 << 47, 1000
	var m mark
	for i := range count {
		m.deny(strconv.Itoa(i), first+int64(i))
	}
	m.PolicySince = first + count
	for i := range count {
		if got := m.standingOf(strconv.Itoa(i), first+int64(i)); got != forgotten && got != wasDenied {
			t.Fatalf("target %d stands as %d", i, got)
		}
	}
	if text, err := json.Marshal(m); err != nil || len(text) > 2048 {
		t.Errorf("the mark takes %d bytes, %v", len(text), err)
	}
}

func TestAnUnsentLetterIsNotCoveredByTheMarkOfItsFormerTarget(t *testing.T) {
	m := mark{PolicySince: 10, Marks: entry.Marks{
		Done: entry.Done{Offset: 20, Through: 5000}, Targets: map[entry.TargetDigest]entry.Done{entry.DigestOf(""): {Offset: 20, Through: 1000}},
	}}
	for offset, covered := range map[int64]bool{9: false, 10: true} {
		if e := (&entry.Entry{Target: "orders", Offset: offset, Progress: entry.Progress{Due: 3000}}); m.doneFor(e).Covers(e) != covered {
			t.Errorf("offset %d is covered: %t", offset, !covered)
		}
	}
}

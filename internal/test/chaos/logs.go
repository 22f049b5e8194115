//go:build chaos

package chaos

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
)

// damageShowsWithin is how long after a fault's end the bridge may yet find its keys gone, in milliseconds.
const damageShowsWithin = 5000

// falseAlarms returns the lines in which an instance reports a loss that no fault inflicted.
func (r *rig) falseAlarms(faults []checker.Fault) (lines []string) {
	for _, n := range r.nodes {
		// Every report of lost offsets has this field, and retention keeps within the promise.
		lines = append(lines, n.Log.Lines(`"first_offset"`)...)
		// A rebuild gives back whatever a fault takes, so nobody should be told to send a request again.
		lines = append(lines, n.Log.Lines("has lost its entry")...)
		for _, line := range n.Log.Lines(keysDeleted) {
			at := r.timeOf(line, "found_at")
			if !slices.ContainsFunc(faults, func(f checker.Fault) bool {
				return deletesKeys(f) && f.Start <= at && at <= f.Recovered+damageShowsWithin
			}) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

const (
	keysDeleted   = "keys in Redis were deleted"
	eventsDropped = "events are being dropped"
)

// deletesKeys leaves out a flush, which takes the counts too and so must not look like damage.
func deletesKeys(f checker.Fault) bool { return f.Kind == keysLost || f.Kind == laneLost }

// timesOf returns when any instance logged the text.
func (r *rig) timesOf(text string) (times []int64) {
	for _, n := range r.nodes {
		for _, line := range n.Log.Lines(text) {
			times = append(times, r.timeOf(line, "time"))
		}
	}
	return times
}

func (r *rig) timeOf(line, field string) int64 {
	var fields map[string]string
	_ = json.Unmarshal([]byte(line), &fields) // it passes over fields that are not text
	at, err := time.Parse("2006-01-02T15:04:05.000Z0700", fields[field])
	if err != nil {
		r.t.Fatalf("read the time of %s: %v", line, err)
	}
	return at.UnixMilli()
}

package delaystore

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// The scripts compare checkpoints as text, so each form has to be written as it was read.
func TestEachFormOfACheckpointComesBackAsItWasStored(t *testing.T) {
	source := entry.Source{Topic: entry.TagOfName("requests")}
	for text, want := range map[string]shard.Checkpoint{
		"0 0":           {Known: true},
		"5 1700":        {Offset: 5, Arrival: 1700, Known: true},
		"5 1700 3":      {Offset: 5, Arrival: 1700, Epoch: 3, Known: true},
		"5 1700 0 1800": {Offset: 5, Arrival: 1700, Newest: 1800, Known: true},
	} {
		var status shard.Status
		err := parseState(&status, map[string]string{"c:" + source.String(): text})
		if got := status.Checkpoints[source]; err != nil || got != want || formatCheckpoint(got) != text {
			t.Errorf("%q reads as %+v, %v, and is written as %q", text, got, err, formatCheckpoint(got))
		}
	}
}

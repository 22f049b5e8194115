package consumer

import (
	"encoding/json"
	"maps"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// markCopier chooses the marks to copy to the state topic. A mark's time moves
// with every tick, but is worth a record only while there is work for it to pass.
type markCopier struct {
	copies map[entry.Source]statetopic.Mark
	states map[entry.Source]copyState
	// earliest is the first unfinished fire time at the last tick.
	earliest int64
}

type copyState struct {
	settled shard.Checkpoint
	// busyAt is the last tick that found new requests or something due, and through is the copy's time.
	busyAt, through int64
}

// update takes a round of ticks, and reports whether copies is a new map.
func (c *markCopier) update(ticks []shard.Tick, partitions []*partitionState) (changed bool) {
	now, earliest := int64(0), shard.Never
	for _, t := range ticks {
		now, earliest = max(now, t.Now), min(earliest, t.Earliest)
	}
	due := min(earliest, c.earliest) <= now
	if c.earliest = earliest; c.states == nil {
		c.copies, c.states = make(map[entry.Source]statetopic.Mark), make(map[entry.Source]copyState)
	}
	for _, a := range partitions {
		// In a rebuild the checkpoint is below the mark, and could not show a truncation between them.
		if a.mark.Format != entry.Format || a.settled.Offset < reach(a.mark.Marks) {
			continue
		}
		state := c.states[a.source]
		moved := state.settled != a.settled
		if moved || due {
			state.settled, state.busyAt = a.settled, now
		}
		if moved || state.through < state.busyAt {
			if !changed {
				c.copies, changed = maps.Clone(c.copies), true
			}
			metadata, _ := json.Marshal(a.mark) // texts and numbers cannot fail
			c.copies[a.source] = statetopic.Mark{Metadata: metadata, Offset: a.settled.Offset, Epoch: a.settled.Epoch, Newest: a.settled.Newest}
			state.through = a.mark.Through
		}
		c.states[a.source] = state
	}
	return changed
}

// reach is the offset below which are all the requests that marks say anything of.
func reach(marks entry.Marks) int64 {
	offset := max(marks.Offset, marks.Empty.Offset)
	for _, done := range marks.Targets {
		offset = max(offset, done.Offset)
	}
	return offset
}

package delaystore

import (
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// appendWindows appends the arguments that judgeWindows takes.
func (s *Store) appendWindows(args []any, changes []shard.Change) []any {
	args = append(args, countWindows(changes))
	for i := range changes {
		if w := changes[i].Window; w != nil {
			args = append(args, i+1, &changes[i].ID, &w.ID, (*rawBytes)(&w.Data), &w.Opens, w.Ends+s.tombstoneTTL.Milliseconds())
		}
	}
	args = append(args, 0)
	countAt, count := len(args)-1, 0
	for i := range changes {
		if ignored := changes[i].Ignored; ignored != nil {
			args, count = append(args, i+1, entry.ShieldID(changes[i].ID), (*rawBytes)(&ignored.Shield), ignored.At+s.tombstoneTTL.Milliseconds()), count+1
		}
	}
	args[countAt] = count
	return args
}

// appendWindowsAhead appends the windows as ahead.lua takes them.
func appendWindowsAhead(args []any, changes []shard.Change) []any {
	args = append(args, countWindows(changes))
	for i := range changes {
		if w := changes[i].Window; w != nil {
			args = append(args, i+1, &w.ID, (*rawBytes)(&w.Data), &w.Opens)
		}
	}
	return args
}

func countWindows(changes []shard.Change) (count int) {
	for i := range changes {
		if changes[i].Window != nil {
			count++
		}
	}
	return count
}

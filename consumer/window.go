package consumer

import (
	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// windowOf returns the window that an accepted request opens, unless an open one has it ignored.
// It is nil for a request that asks for none.
func windowOf(e *entry.Entry, request *delay.Request, resumed *resume.State) *shard.Window {
	w := shard.Window{Opens: e.Timestamp, Ends: min(e.Timestamp+request.UniqueFor.Milliseconds(), entry.MaxTimestamp)}
	switch {
	case resumed.Kind == resume.Window:
		w.ID, w.Ends = entry.WindowID(e.ID), request.Due.UnixMilli()
	case request.UniqueFor == 0:
		return nil
	case resumed.Kind == "":
		w.ID = entry.WindowID(e.ID)
	default:
		w.ID = entry.ImportWindowID(e.ID, resumed.Origin)
	}
	w.Data = e.Window(w.Ends, resumed.OnlyOpensWindow() || request.Ensure)
	return new(w) // a copy, so that the other requests allocate nothing
}

package shard

import "github.com/delaybridge/delaybridge/internal/entry"

// Window is the tombstone that a request with delay-unique-for leaves beside its id. If the shard
// has another request's under ID that ends after Opens, the request changes nothing.
type Window struct {
	ID          string
	Data        []byte
	Opens, Ends int64
}

// Alone returns the change of a request that does nothing but open the window.
func (w *Window) Alone() Change {
	return Change{ID: w.ID, Data: w.Data, Kind: entry.Cancel, At: w.Ends, Window: w}
}

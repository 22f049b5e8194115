package snapshot

import (
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// batch gathers the entries for one script.
type batch struct {
	changes []shard.Change
	bytes   int
	routes  map[string]*entry.Route
}

func newBatch() *batch { return &batch{routes: make(map[string]*entry.Route)} }

func (b *batch) add(e *entry.Stored, data []byte, routeName string) {
	c := shard.ChangeOf(&e.Entry, func(target, requestTopic string) *entry.Route {
		if b.routes[routeName] == nil {
			b.routes[routeName] = new(entry.NewRoute(target, requestTopic))
		}
		return b.routes[routeName]
	})
	c.Data = data
	b.changes, b.bytes = append(b.changes, c), b.bytes+len(data)
}

func (b *batch) full() bool { return len(b.changes) == shard.BatchLimit || b.bytes >= shard.BatchBytes }

// take empties the batch. The result is valid until the next add.
func (b *batch) take() []shard.Change {
	changes := b.changes
	b.changes, b.bytes = b.changes[:0], 0
	return changes
}

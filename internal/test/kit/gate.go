package kit

import (
	"context"
	"sync"
	"sync/atomic"
)

// gate holds goroutines while it is shut. The zero value is open.
type gate struct {
	mu      sync.Mutex
	opened  chan struct{} // nil while open
	waiting atomic.Int32
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

// pass returns once the gate is open, with an error if ctx has ended.
func (g *gate) pass(ctx context.Context) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

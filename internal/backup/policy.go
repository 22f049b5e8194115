package backup

import (
	"errors"
	"fmt"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// PolicyItem is the line for a target that is paused or limited.
func PolicyItem(target string, p shard.Policy) Item {
	return Item{Kind: KindPolicy, Target: target, Paused: p.Paused, Rate: p.Rate, Changed: InstantAt(max(p.PausedAt, p.RateAt))}
}

// Policy returns the restrictions of a policy's line, dated no later than now. Merged, they lift none and undo no later change.
func (i *Item) Policy(now int64) (p shard.Policy, err error) {
	if i.Changed.IsZero() {
		return p, errors.New(`is a policy with no "changed"; use the line as bridge export wrote it`)
	}
	if i.Rate != 0 && !shard.IsRate(i.Rate) {
		return p, fmt.Errorf("has the rate %v; write one from %v to %d, or leave it out", i.Rate, shard.LeastRate, shard.HighestRate)
	}
	if i.Paused {
		p.Paused, p.PausedAt = true, min(i.Changed.Millis(), now)
	}
	if i.Rate > 0 {
		p.Rate, p.RateAt = i.Rate, min(i.Changed.Millis(), now)
	}
	return p, nil
}

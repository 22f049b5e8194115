package shard

import (
	"cmp"
	"maps"
	"math"
	"time"
)

// PolicyDelay is how soon every instance obeys a change of policy.
const PolicyDelay = time.Second

// The bounds of a limit, in deliveries a second. Within them, permits can be counted in microseconds.
const (
	LeastRate   = 0.001
	HighestRate = 100_000
)

// IsRate reports whether a number can be a limit.
func IsRate(rate float64) bool { return rate >= LeastRate && rate <= HighestRate }

// Policy is a target's pause and its limit. Each has the time of its last change, so that copies
// can be merged in any order. Its JSON is a released format.
type Policy struct {
	Paused   bool  `json:"paused"`
	PausedAt int64 `json:"paused_at"` // or resumed
	// Rate is in deliveries a second for the whole deployment, or 0 for no limit.
	Rate   float64 `json:"rate"`
	RateAt int64   `json:"rate_at"`
}

// Restricts reports whether the target is paused or limited.
func (p Policy) Restricts() bool { return p.Paused || p.Rate > 0 }

func (p Policy) merge(other Policy) Policy {
	if other.PausedAt > p.PausedAt || other.PausedAt == p.PausedAt && other.Paused {
		p.Paused, p.PausedAt = other.Paused, other.PausedAt
	}
	if cmp.Or(cmp.Compare(other.RateAt, p.RateAt), cmp.Compare(other.Rate, p.Rate)) > 0 {
		p.Rate, p.RateAt = other.Rate, other.RateAt
	}
	return p
}

// Policies has every target that ever had a policy. It is shared, so it never changes.
type Policies map[string]Policy

// Merge returns the latest of both, and those among them that differ from ps. It is nil only if both are.
func (ps Policies) Merge(others Policies) (merged, changed Policies) {
	changed = make(Policies)
	for target, other := range others {
		if latest := ps[target].merge(other); latest != ps[target] {
			changed[target] = latest
		}
	}
	if len(changed) == 0 && (ps != nil || others == nil) {
		return ps, changed
	}
	merged = make(Policies, len(ps)+len(changed))
	maps.Copy(merged, ps)
	maps.Copy(merged, changed)
	return merged, changed
}

// Permits are turns to deliver to a limited target, spaced by its rate. No other has the same ones.
type Permits struct {
	Target string
	Policy // by which they were asked for
	Count  int
	// First is the time of the first, in microseconds.
	First int64
}

// Spacing is the microseconds from one permit to the next.
func (p Policy) Spacing() int64 { return int64(math.Round(1e6 / p.Rate)) }

package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// Wait is why a target's due messages have not gone.
type Wait string

// The reasons. The first that applies is given.
const (
	WaitPaused  Wait = "paused"
	WaitMissing Wait = "missing"
	WaitFailing Wait = "failing"
	WaitLimited Wait = "limited"
	// WaitIntake also stands for a bridge that is not running.
	WaitIntake  Wait = "intake"
	WaitBacklog Wait = "backlog"
)

// Target is a topic that has something pending, or a pause or a limit.
type Target struct {
	Target  string `json:"target"`
	Pending int64  `json:"pending"`
	Overdue int64  `json:"overdue"`
	// Lateness is how long its first message has been due, for whatever reason.
	Lateness int64   `json:"lateness_ms"`
	NextDue  Instant `json:"next_due,omitempty"`
	Paused   bool    `json:"paused"`
	// Rate is in deliveries a second, or nil for no limit.
	Rate         *float64 `json:"rate"`
	Waiting      Wait     `json:"waiting,omitempty"`
	LastError    string   `json:"last_error,omitempty"`
	FailingSince Instant  `json:"failing_since,omitempty"`
}

// Targets is all of them: first those that wait or are restricted, and then by how much they have pending.
type Targets struct {
	Now     Instant  `json:"now"`
	Targets []Target `json:"targets"`
}

// Targets costs the same however much a target has pending. It fails during a rebuild.
func (a *Admin) Targets(ctx context.Context) (Targets, error) {
	readThrough, err := a.readThrough(ctx)
	if err != nil {
		return Targets{}, err
	}
	if err := a.searches.enter(ctx); err != nil {
		return Targets{}, err
	}
	defer a.searches.leave()
	if err := a.checkWhole(ctx); err != nil {
		return Targets{}, err
	}
	policies, err := a.policies(ctx)
	if err != nil {
		return Targets{}, err
	}
	census, err := a.store.Census(ctx)
	targets := a.describeAll(census, policies, readThrough)
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(a.rank(), b.rank()) })
	return Targets{Instant(census.Now), targets}, err
}

func (t Target) rank() int {
	if t.Waiting != "" || t.Paused || t.Rate != nil {
		return 0
	}
	return 1
}

func (a *Admin) readThrough(ctx context.Context) (Instant, error) {
	shards, err := a.store.Status(ctx)
	return frontierOf(shards), err
}

func frontierOf(shards []shard.Status) Instant {
	frontier := shard.Never
	for _, s := range shards {
		frontier = min(frontier, s.Frontier)
	}
	return Instant(max(frontier, 0))
}

// describeAll goes from the target with the most pending.
func (a *Admin) describeAll(census shard.Census, policies shard.Policies, readThrough Instant) []Target {
	targets := make([]Target, 0, len(census.ByTarget))
	for name, backlog := range census.ByTarget {
		targets = append(targets, describeTarget(cmp.Or(name, a.settings.DeadLetterTopic), backlog, policies[name], readThrough))
	}
	for name, policy := range policies {
		if _, listed := census.ByTarget[name]; !listed && policy.Restricts() {
			targets = append(targets, describeTarget(name, shard.Backlog{}, policy, readThrough))
		}
	}
	slices.SortFunc(targets, func(a, b Target) int {
		return cmp.Or(cmp.Compare(b.Pending, a.Pending), cmp.Compare(a.Target, b.Target))
	})
	return targets
}

func describeTarget(name string, b shard.Backlog, policy shard.Policy, readThrough Instant) Target {
	t := Target{
		Target: name, Pending: b.Pending, Overdue: b.Overdue, Lateness: b.Waited, NextDue: Instant(b.Earliest),
		Paused: policy.Paused, LastError: b.Trouble.Error, FailingSince: Instant(b.Trouble.Since),
	}
	if policy.Rate > 0 {
		t.Rate = &policy.Rate
	}
	switch {
	case b.Overdue+b.OnPolicy == 0:
	case policy.Paused:
		t.Waiting = WaitPaused
	case b.Retrying > 0 && b.Trouble.MissingSince != 0:
		t.Waiting = WaitMissing
	case b.Retrying > 0:
		t.Waiting = WaitFailing
	case b.OnPolicy > 0 && policy.Rate > 0:
		t.Waiting = WaitLimited
	case time.Duration(b.Waited)*time.Millisecond < shard.OverdueAfter:
	case shard.Allowed(int64(readThrough)) < b.Earliest+b.Waited:
		t.Waiting = WaitIntake
	default:
		t.Waiting = WaitBacklog
	}
	return t
}

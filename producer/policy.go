package producer

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// A limited target's deliveries each need a permit, and all instances reserve those in turn from one
// timetable in Redis. A lane whose next permit is not near is held until then, so its entries can be cancelled.
const (
	// permitRun is how much of a target's time a shard reserves at once.
	permitRun = 50 * time.Millisecond
	// permitLead is how long an entry may be in hand before its permit.
	permitLead = 100 * time.Millisecond
	// permitLife is how late a permit may be used, and so by how much a second can exceed the limit.
	permitLife = 150 * time.Millisecond
)

func (e steered) apply(s *scheduler) {
	var changed shard.Policies
	if s.policies, changed = s.policies.Merge(e.policies); len(changed) == 0 {
		return
	}
	for _, sh := range s.shards {
		if sh.lease.Owner == "" {
			continue
		}
		sh.dropUnsent()
		for target := range changed {
			s.holdAnew(sh, shard.Lane{Target: target})
		}
		for lane := range sh.aside {
			if _, isChanged := changed[lane.Target]; isChanged {
				s.holdAnew(sh, lane)
			}
		}
	}
}

// holdAnew holds a paused target's lane, and has any other read again.
func (s *scheduler) holdAnew(sh *shardState, lane shard.Lane) {
	if s.policies[lane.Target].Paused && lane != lane.ForExpired() {
		sh.hold(lane, shard.Never)
	} else {
		sh.hold(lane, s.now.redis.UnixMilli())
	}
}

// takeOverHold keeps the turn that a former owner had reserved, since at a low rate the next is far off.
func (s *scheduler) takeOverHold(sh *shardState, lane shard.Lane, until int64) {
	policy, wait := s.policies[lane.Target], time.UnixMilli(until).Sub(s.now.redis)
	// No turn at the present rate is further off than one for each shard.
	if policy.Rate == 0 || policy.Paused || wait < 2*permitLead || wait.Microseconds() > (entry.Shards+1)*policy.Spacing() {
		s.holdAnew(sh, lane)
		return
	}
	if sh.permits == nil {
		sh.permits = make(map[string][]shard.Permits)
	}
	if runs := sh.permits[lane.Target]; len(runs) == 0 || runs[0].First < until*1000 {
		sh.permits[lane.Target] = []shard.Permits{{Target: lane.Target, Policy: policy, Count: 1, First: until * 1000}}
	}
}

func (sh *shardState) hold(lane shard.Lane, until int64) {
	if sh.holds == nil {
		sh.holds = make(map[shard.Lane]int64)
	}
	sh.holds[lane] = until
}

// permit reports whether the target's policy lets d go soon, and sets when. Otherwise it holds d's lane.
func (s *scheduler) permit(sh *shardState, d *delivery) bool {
	policy, isSteered := s.policies[d.lane.Target]
	if !isSteered {
		return true
	}
	now, changedAt := sh.readNow, max(policy.PausedAt, policy.RateAt)
	until := now + (readAhead + pollInterval).Milliseconds()
	switch {
	case policy.Paused:
		until = shard.Never
	case sh.allowed < changedAt && changedAt <= shard.Allowed(now):
		// The cancels that were sent while it was held come first. A time further ahead is from a wrong clock.
	case policy.Rate == 0:
		d.sendAt = max(d.fireAt, min(changedAt, now))
		return true
	default:
		var taken bool
		if d.permit, taken = sh.takePermit(d.lane.Target, policy); taken {
			d.sendAt = max(d.fireAt, d.permit)
			return true
		} else if d.permit != 0 {
			until = d.permit
		}
	}
	sh.hold(d.lane, until)
	return false
}

// takePermit returns the time of the target's next permit, and takes it if that is near. If
// all are used, it returns when to ask for more, or 0 if none could be had.
func (sh *shardState) takePermit(target string, policy shard.Policy) (at int64, taken bool) {
	for i := range sh.permits[target] {
		switch run := &sh.permits[target][i]; {
		case run.RateAt != policy.RateAt:
		case run.Count == 0:
			at = (run.First - run.Spacing()) / 1000
		case run.First > (sh.readNow+permitLead.Milliseconds())*1000:
			return run.First / 1000, false
		default:
			at = run.First / 1000
			run.First, run.Count = run.First+run.Spacing(), run.Count-1
			return at, true
		}
	}
	return at, false
}

func runLength(policy shard.Policy) int {
	return int(min(math.Ceil(policy.Rate*permitRun.Seconds()), shard.BatchLimit/2))
}

// readLimit is enough to use a run of permits, and to see whether another is needed.
func (p *poll) readLimit(lane shard.Lane) int {
	most := shard.BatchLimit
	if p.sweeping && lane.Target != entry.NotesTarget {
		// Stopping an entry costs far more than reading it, and the other lanes wait for that.
		most /= 5
	}
	switch policy := p.policies[lane.Target]; {
	case !policy.Restricts() || lane == lane.ForExpired():
		return most
	case policy.Paused:
		return 1
	default:
		return min(most, 2*runLength(policy))
	}
}

// wantedPermits drops the permits that are of no more use, and returns those to reserve for the deliveries.
func (p *poll) wantedPermits() (wanted []*shard.Permits) {
	stale := (p.read.Now - (permitLife - permitLead).Milliseconds()) * 1000
	for target, runs := range p.permits {
		p.permits[target] = slices.DeleteFunc(runs, func(run shard.Permits) bool {
			return run.First < stale || run.RateAt != p.policies[target].RateAt
		})
	}
	maps.DeleteFunc(p.permits, func(_ string, runs []shard.Permits) bool { return len(runs) == 0 })
	if len(p.policies) == 0 {
		return nil
	}

	needs := make(map[string]int)
	for _, d := range p.deliveries {
		policy := p.policies[d.Lane.Target]
		if policy.Rate > 0 && !policy.Paused && !d.Stray && !d.covered && (d.expiresAt == 0 || d.expiresAt >= p.read.Now) {
			needs[d.Lane.Target]++
		}
	}
	for _, target := range slices.Sorted(maps.Keys(needs)) {
		count, policy := needs[target], p.policies[target]
		for _, run := range p.permits[target] {
			if count -= run.Count; run.Count > 0 && run.First > (p.read.Now+permitLead.Milliseconds())*1000 {
				count = 0 // one turn ahead is enough
			}
		}
		if count > 0 {
			wanted = append(wanted, &shard.Permits{Target: target, Policy: policy, Count: min(count, runLength(policy))})
		}
	}
	return wanted
}

// grant takes the permits that wantedPermits asked for.
func (p *poll) grant(reserved []*shard.Permits) {
	for _, run := range reserved {
		if p.permits == nil {
			p.permits = make(map[string][]shard.Permits)
		}
		for _, earlier := range p.permits[run.Target] {
			// If Redis has lost the timetable, a later entry must still not get an earlier permit.
			run.First = max(run.First, earlier.First+int64(earlier.Count)*earlier.Spacing())
		}
		p.permits[run.Target] = append(p.permits[run.Target], *run)
	}
}

// keepPermitted drops what the target's policy no longer lets go, as after a slow send. That is
// the end of the queue, whose permits pass to its start.
func (s *scheduler) keepPermitted(q *partitionQueue) {
	policy := s.policies[q.Topic]
	if !policy.Restricts() || q.Topic == s.deadLetterTopic {
		return
	}
	kept := 0
	for _, d := range q.queue {
		if !policy.Paused && d.permit >= s.now.redis.Add(-permitLife).UnixMilli() {
			q.queue[kept].permit, kept = d.permit, kept+1
		}
	}
	for _, d := range q.queue[kept:] {
		d.shard.drop(d)
	}
	q.queue = q.queue[:kept]
}

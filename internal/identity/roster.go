package identity

import (
	"cmp"
	"slices"
	"time"
)

// outageGrace is the longest that the others are given to follow this instance out of an outage.
// It outlasts a call that they had made on a connection that died in it.
const outageGrace = 3 * time.Second

// look is one renewal of this instance's presence. Its times are local.
type look struct {
	record
	sent, received time.Time
	// heard is when the coordinator had last answered, and joining since when a join has been
	// pending, if one is.
	heard, joining time.Time
}

// Silent is a member of the group that has given no sign of life for the takeover time.
type Silent struct {
	Instance, Host, Member string
	For                    time.Duration
	// Renewing means that it still reaches Redis, and reports that it has lost the coordinator.
	Renewing bool
}

// Verdict is what an instance makes of the others' presences.
type Verdict struct {
	Silent []Silent
	// CutOff means that another member hears the coordinator and this one does not, so that it is
	// about to be removed.
	CutOff bool
}

// peer is another instance, as it last wrote.
type peer struct {
	presence
	// proven means that it has been seen to write to this very Redis.
	proven bool
	// renewed is when it last wrote, and heard when the coordinator had last answered it by then.
	renewed, heard time.Time
	removed        string // the last member id of its that was taken out of the group
}

func (p *peer) inGroup() bool { return p.Member != "" && p.Member != p.removed }

// roster decides who is silent. It has no I/O and no clock.
type roster struct {
	self          string
	takeoverAfter time.Duration

	last  look
	peers map[string]*peer
	// countFrom is when silence may count again after an outage of this instance's own, which the
	// others may have shared. aloneAt is the last time at which none was known to be in touch.
	countFrom, aloneAt time.Time
}

func newRoster(self string, takeoverAfter time.Duration) *roster {
	return &roster{self: self, takeoverAfter: takeoverAfter, peers: make(map[string]*peer)}
}

func (r *roster) observe(l look) {
	first := r.last.sent.IsZero()
	// A renewal and a heartbeat, end to end, take a third of the takeover time. An outage that is
	// too short to show here is too short to make anyone silent.
	if lapse := l.received.Sub(r.last.heard); !first && lapse > r.takeoverAfter/2 {
		r.countFrom = l.received.Add(min(lapse, outageGrace))
	}
	for _, found := range l.instances {
		if found.ID == r.self {
			continue
		}
		switch advanced := !first && l.advanced(found.ID, r.last.record); {
		case advanced:
			// It wrote since the last look, whatever a failover has done to Redis's clock.
			renewed := l.received.Add(-min(max(millis(l.Now-found.Seen), 0), l.received.Sub(r.last.sent)))
			next := &peer{presence: found, proven: true, renewed: renewed, heard: renewed.Add(-millis(found.Unheard))}
			if known := r.peers[found.ID]; known != nil {
				next.removed = known.removed
			}
			r.peers[found.ID] = next
		case r.peers[found.ID] == nil:
			r.peers[found.ID] = &peer{presence: found, heard: l.received}
		}
	}
	blind, alone := l.received.Sub(r.last.sent) > r.takeoverAfter/2, true
	r.last = l
	for id, p := range r.peers {
		// A member whose presence went in a flush may be dead, and is still in the group.
		if _, present := l.Instances[id]; !present && !p.inGroup() {
			delete(r.peers, id)
		}
		alone = alone && !r.inTouch(p)
	}
	if blind || alone {
		r.aloneAt = l.received
	}
}

func (r *roster) inTouch(p *peer) bool {
	return p.proven && p.inGroup() && r.last.sent.Sub(p.heard) < r.takeoverAfter/2
}

// verdict is as of the last look.
func (r *roster) verdict() (v Verdict) {
	now, heard := r.last.sent, r.last.heard
	lost := now.Sub(latest(heard, r.aloneAt)) >= r.takeoverAfter*2/3
	for _, p := range r.peers {
		// Two members' heartbeats are up to a sixth apart when a coordinator fails them both.
		v.CutOff = v.CutOff || lost && r.inTouch(p) && p.heard.Sub(heard) > r.takeoverAfter/4
		if r.isSilent(p) {
			v.Silent = append(v.Silent, Silent{
				Instance: p.ID, Host: p.Host, Member: p.Member, For: now.Sub(p.heard), Renewing: now.Sub(p.renewed) < r.takeoverAfter/2,
			})
		}
	}
	slices.SortFunc(v.Silent, func(a, b Silent) int { return cmp.Compare(a.Instance, b.Instance) })
	return v
}

func (r *roster) isSilent(p *peer) bool {
	since := latest(p.heard, r.countFrom)
	if !p.proven {
		// It died before this instance came, or its presence is in a copy of another Redis. A live
		// member would answer the rebalance that a join starts.
		if r.last.joining.IsZero() {
			return false
		}
		since = latest(since, r.last.joining)
	}
	// Its own setting says for how long it may go on writing, and this instance's which outages go unnoticed.
	return p.inGroup() && r.last.sent.Sub(since) >= max(r.takeoverAfter, millis(p.TakeoverAfter))
}

// removed ends the verdict on one member id. Its instance has another when it comes back.
func (r *roster) removed(s Silent) {
	if p := r.peers[s.Instance]; p != nil {
		p.removed = s.Member
	}
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

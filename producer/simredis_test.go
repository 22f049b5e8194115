package producer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// redisModel does what the scripts do, and stands in for intake.
type redisModel struct {
	*world
	data        redisData
	mark        entry.Done
	stalledTill time.Time
	claims      int
	stored      int   // as intake believes
	lostAt      int64 // likewise
	readLimit   int
}

// redisData is all that a rollback takes back.
type redisData struct {
	shards          [simShards]shardData
	stored          int // requests
	frontier, blind int64
	rates           map[string]shard.Permits // First is the next that is free
}

type shardData struct {
	owner    string
	finishes int64
	pending  []stored
	troubles map[shard.Lane]shard.Trouble
	holds    map[shard.Lane]int64
	released bool
	unsure   int64
	journal  int64
}

type stored struct {
	shard.Place
	entry.Entry
	lane shard.Lane
}

func newRedisModel(w *world) redisModel {
	r := redisModel{world: w, readLimit: pick(w, 2, 5, shard.BatchLimit)}
	for n := range r.data.shards {
		r.data.shards[n].troubles, r.data.shards[n].holds = make(map[shard.Lane]shard.Trouble), make(map[shard.Lane]int64)
	}
	r.data.blind = -1
	r.data.rates = make(map[string]shard.Permits)
	return r
}

func (r *redisModel) isDrained() bool {
	return r.data.stored == len(r.requests) && !slices.ContainsFunc(r.data.shards[:], func(s shardData) bool { return len(s.pending) > 0 })
}

func (r *redisModel) stallIntake(lasts time.Duration) {
	r.logf("intake stalls for %s", lasts)
	r.stalledTill = r.now.Add(lasts)
}

func (r *redisModel) runIntake() {
	r.after(r.upTo(300*time.Millisecond), r.runIntake)
	if r.now.Before(r.stalledTill) {
		return
	}
	if r.data.stored < r.stored {
		r.disown()
		// The shards may be taken again before what was lost is stored.
		r.stored, r.lostAt = r.data.stored, r.data.blind
		return
	}
	if r.data.stored < len(r.requests) && r.lostAt != 0 && r.data.blind < r.lostAt {
		r.disown()
	}
	for r.stored = len(r.requests); r.data.stored < len(r.requests); r.data.stored++ {
		r.store(r.requests[r.data.stored].Entry)
	}
	r.data.frontier = r.now.UnixMilli()
	mark := entry.Done{Offset: int64(r.data.stored), Through: r.now.UnixMilli()}
	for _, s := range r.data.shards {
		for i := range s.pending {
			mark.Through = min(mark.Through, s.pending[i].At-1)
		}
	}
	if mark.Includes(r.mark) {
		r.mark = mark
	}
}

func (r *redisModel) disown() {
	for n := range simShards {
		r.data.shards[n].owner, r.data.blind = "", r.now.UnixMilli()
	}
}

func (r *redisModel) store(e entry.Entry) {
	n := entry.ShardOf(e.ID) % simShards
	s := &r.data.shards[n]
	var found *stored
	if at := slices.IndexFunc(s.pending, func(old stored) bool { return old.ID == e.ID }); at >= 0 {
		found = new(s.pending[at])
		s.pending = slices.Delete(s.pending, at, at+1)
	}
	if e.Kind == entry.Cancel {
		r.storeNote(n, e, found)
	} else if r.mark.Skip(&e) {
		r.add(n, e, e.FireAt())
	}
	s.tidy()
}

func (r *redisModel) add(n int, e entry.Entry, at int64) {
	member, s := entry.MemberOf(e.ID, string(e.Append(nil, entry.Route{}))), &r.data.shards[n]
	s.pending = append(s.pending, stored{shard.Place{At: at, Member: member}, e, shard.Lane{Target: e.Target}})
	if in := r.instances[len(r.instances)-1]; in.scheduler.alone {
		in.later(0, func() { in.step(arrived{n, at}) })
	}
}

func (s *shardData) tidy() {
	slices.SortFunc(s.pending, func(a, b stored) int { return a.Compare(b.Place) })
	isEmpty := func(lane shard.Lane) bool {
		return !slices.ContainsFunc(s.pending, func(e stored) bool { return e.lane == lane })
	}
	maps.DeleteFunc(s.troubles, func(lane shard.Lane, _ shard.Trouble) bool { return isEmpty(lane) })
	maps.DeleteFunc(s.holds, func(lane shard.Lane, _ int64) bool { return isEmpty(lane) })
}

func (r *redisModel) planRollback() {
	snapshot := r.data
	for n, s := range snapshot.shards {
		snapshot.shards[n].pending, snapshot.shards[n].troubles = slices.Clone(s.pending), maps.Clone(s.troubles)
		snapshot.shards[n].holds = maps.Clone(s.holds)
	}
	snapshot.rates = maps.Clone(snapshot.rates)
	r.logf("a snapshot is taken")
	r.after(r.upTo(simSession), func() {
		r.logf("Redis is rolled back")
		for n, s := range snapshot.shards {
			r.seen["handover undone"] = r.seen["handover undone"] || s.owner != r.data.shards[n].owner
		}
		r.data, r.upsets, r.rollbacks = snapshot, append(r.upsets, r.now.Add(simTrust)), r.rollbacks+1
	})
}

func (r *redisModel) claim(in *instance, shards []int) claimed {
	e := claimed{marks: map[entry.Source]entry.Marks{{}: {Done: r.mark}}, policies: r.policies}
	r.claims++
	for _, n := range shards {
		s := &r.data.shards[n]
		c := shard.Claimed{Unsure: s.unsure, Unowned: s.owner == "" && r.claims > 1, Held: maps.Clone(s.holds)}
		maps.DeleteFunc(c.Held, func(_ shard.Lane, until int64) bool { return until <= r.now.UnixMilli() })
		c.Crashed, c.LostAt = s.owner != "" && !s.released, max(r.data.blind, 0)
		s.owner, s.released = fmt.Sprint(in.number, "/", r.claims), false
		c.Lease = shard.Lease{Shard: n, Owner: s.owner, Finishes: s.finishes}
		for i := range s.pending {
			if lane := s.pending[i].lane; lane != lane.Main() {
				c.Aside = append(c.Aside, lane)
			}
		}
		e.shards = append(e.shards, c)
	}
	r.logf("instance %d claims %v", in.number, shards)
	return e
}

func (r *redisModel) release(shards []shard.Claimed) {
	for _, c := range shards {
		if s := &r.data.shards[c.Shard]; s.owner == c.Owner && s.finishes >= c.Finishes {
			s.released, s.unsure = true, c.Unsure
		}
	}
}

func (r *redisModel) reserve(wanted []*shard.Permits) {
	for _, run := range wanted {
		free := r.data.rates[run.Target]
		if run.First = max(free.First, r.now.Add(-50*time.Millisecond).UnixMicro()); run.RateAt < free.RateAt {
			run.First = r.now.Add(shard.PolicyDelay).UnixMicro()
			continue
		} else if run.RateAt > free.RateAt {
			run.First = r.now.UnixMicro()
		}
		r.data.rates[run.Target] = shard.Permits{Policy: run.Policy, First: run.First + int64(run.Count)*run.Spacing()}
	}
}

func (r *redisModel) expire(f *shard.Finish) {
	s := &r.data.shards[f.Shard]
	for i := range s.pending {
		if e := &s.pending[i]; s.owner == f.Owner && s.finishes >= f.Finishes && e.ExpireAfter != 0 && e.lane != e.lane.ForExpired() && e.ExpiresAt() < f.ExpireBefore && !slices.Contains(f.InHand, e.Member) {
			r.logf("%s has expired", e.ID)
			e.lane, r.seen["expired in Redis"] = e.lane.ForExpired(), true
			s.finishes++
		}
	}
	s.tidy()
}

func (r *redisModel) finish(f *shard.Finish) {
	defer r.expire(f)
	if len(f.Items)+len(f.Transfers)+len(f.Troubles)+len(f.Holds) == 0 && f.Journal.Offset == 0 {
		return
	}
	s := &r.data.shards[f.Shard]
	find := func(m entry.Member) int {
		return slices.IndexFunc(s.pending, func(e stored) bool { return e.Member == m })
	}
	holds := s.owner == f.Owner && s.owner != "" && s.finishes >= f.Finishes
	if holds {
		for _, t := range f.Transfers {
			if at := find(t.Member); at >= 0 && s.pending[at].lane == t.From && (t.Again == 0 || s.pending[at].At < t.Again) {
				r.logf("%s moves to %s", t.Member.ID(), t.To)
				s.pending[at].lane, r.seen["set aside"] = t.To, true
			}
		}
		maps.Copy(s.troubles, f.Troubles)
		maps.Copy(s.holds, f.Holds)
		if len(f.Transfers)+len(f.Troubles)+len(f.Holds) > 0 {
			s.finishes++
			f.Finishes = max(f.Finishes+1, s.finishes)
		}
	}
	advanced := make(map[entry.Member]bool)
	for _, item := range f.Items {
		r.logf("%q is finished", item.ID)
		switch at := find(item.Member); {
		case at < 0 && f.Journaled && item.Offset >= int64(r.data.stored):
			s.owner, holds = "", false
		case at < 0:
			s.amendNote(f.Shard, item)
		case item.Again == 0:
			s.pending = slices.Delete(s.pending, at, at+1)
		case strings.HasPrefix(string(s.pending[at].Append(nil, entry.NewRoute(item.Target, "requests"))), item.Prefix()):
			s.pending[at].Progress, s.pending[at].At, advanced[item.Member] = item.Progress, item.Again, true
			if !holds {
				r.requests[item.Offset].movedTo = item.Run
			}
		case holds && r.requests[item.Offset].movedTo == s.pending[at].Run:
			// A former owner has moved the loop on, so what this one caught up on goes again.
			r.requests[item.Offset].repeatsBefore = item.Run
		}
	}
	s.tidy()
	behind := make(map[shard.Lane]bool)
	for i := len(s.pending) - 1; i >= 0 && len(f.Items) > 0; i-- {
		e := &s.pending[i]
		if loop := slices.ContainsFunc(f.Items, func(item *shard.Item) bool { return item.Member == e.Member }); advanced[e.Member] && (!behind[e.lane] || e.lane.Aside < 0) {
			e.lane = e.lane.Main()
		} else if behind[e.lane] = true; loop && e.lane != e.lane.Main() {
			f.StillAside = append(f.StillAside, e.lane)
		}
	}
	if len(f.Items) > 0 {
		for _, item := range f.Items {
			if !behind[item.Lane] {
				f.Emptied = append(f.Emptied, item.Lane)
			}
		}
		if f.Finishes++; holds {
			s.finishes++
			f.Finishes = max(f.Finishes, s.finishes)
		}
		s.tidy()
	}
	if holds && f.Journal.Offset != 0 {
		s.journal = f.Journal.Offset
	}
}

func (r *redisModel) read(read *shard.Read) {
	s := &r.data.shards[read.Shard]
	if s.owner != read.Owner || s.finishes < read.Finishes {
		r.logf("the read of shard %d by %s is fenced", read.Shard, read.Owner)
		read.Err = shard.ErrFenced
		return
	}
	read.Now, read.Allowed, read.Next, read.NextExpiry = r.now.UnixMilli(), shard.Allowed(r.data.frontier), shard.Never, shard.Never
	if read.Finishes = s.finishes; r.data.frontier < read.Since {
		read.Allowed = 0
	}
	through, taken, left := min(read.Now+read.Ahead, read.Allowed), make(map[shard.Lane]int), make(map[shard.Lane]int64)
	for i := range s.pending {
		e := &s.pending[i]
		if e.ExpireAfter != 0 && e.lane != e.lane.ForExpired() {
			read.NextExpiry = min(read.NextExpiry, e.ExpiresAt())
		}
		trouble, limit := s.troubles[e.lane], min(r.readLimit, read.Limit(e.lane))
		if trouble.RetryAt > 0 {
			limit, r.seen["held"] = 1-len(read.Skip[e.lane]), true
		}
		switch turn := max(e.At, trouble.RetryAt, s.holds[e.lane]); {
		case slices.Contains(read.Busy, e.lane):
		case slices.Contains(read.Skip[e.lane], e.Member):
		case turn > through || taken[e.lane] >= limit || read.MaxBytes == 0:
			if left[e.lane] = cmp.Or(left[e.lane], e.At); trouble.RetryAt == 0 || taken[e.lane] < limit {
				read.Next = min(read.Next, turn)
			}
		default:
			taken[e.lane]++
			read.Items = append(read.Items, r.item(e, trouble))
		}
	}
	read.Unread = make(map[shard.Lane]int64)
	for i := range s.pending {
		lane := s.pending[i].lane
		if taken[lane] > 0 || len(read.Skip[lane]) > 0 && s.troubles[lane].RetryAt == 0 && s.holds[lane] <= through && !slices.Contains(read.Busy, lane) {
			read.Unread[lane] = cmp.Or(left[lane], shard.Never)
		}
	}
}

func (r *redisModel) item(e *stored, trouble shard.Trouble) shard.Item {
	route := entry.NewRoute(e.Target, "requests")
	item := shard.Item{Member: e.Member, Lane: e.lane, Data: string(e.Append(nil, route))}
	if item.Damage = item.Decode(e.ID, item.Data, route.Name); trouble != (shard.Trouble{}) {
		item.Trouble = &trouble
	}
	r.logf("%q run %d is read from %s", e.ID, e.Run, cmp.Or(e.lane.String(), deadTopic))
	return item
}

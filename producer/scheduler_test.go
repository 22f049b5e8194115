package producer

import (
	"maps"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// script steps a scheduler with one shard by hand.
type script struct {
	*scheduler
	t   *testing.T
	now time.Time
	out actions
}

// newScript returns a scheduler that has claimed its shard and asked for a poll.
func newScript(t *testing.T) *script {
	s := &script{scheduler: newScheduler(rules{alone: true, trust: simTrust}, []int{0}), t: t, now: simStart}
	s.after(0)
	s.after(0, claimed{shards: []shard.Claimed{{Lease: shard.Lease{Owner: "me"}}}})
	return s
}

func (s *script) after(d time.Duration, events ...event) {
	s.now = s.now.Add(d)
	s.out = s.step(clock{s.now, s.now}, events...)
}

// answer returns the reply to the poll that was just asked for, with a message due after each wait.
func (s *script) answer(waits ...time.Duration) polled {
	s.t.Helper()
	if len(s.out.polls) != 1 {
		s.t.Fatalf("the scheduler asked for %+v, not for a poll", s.out)
	}
	p, route := s.out.polls[0][0], entry.NewRoute("a", "requests")
	p.read.Now, p.read.Allowed, p.read.Next, p.read.NextExpiry = s.now.UnixMilli(), shard.Never, shard.Never, shard.Never
	for _, wait := range waits {
		e := entry.Entry{ID: wait.String(), Target: "a", Progress: entry.Progress{Due: s.now.Add(wait).UnixMilli(), Run: 1}}
		p.read.Items = append(p.read.Items, shard.Item{Stored: entry.Stored{Entry: e}, Member: entry.MemberOf(e.ID, string(e.Append(nil, route))), Lane: shard.Lane{Target: "a"}})
	}
	s.prepare(p, map[string]*kafkaio.Route{"a": presentRoute})
	return polled{polls: []*poll{p}, readAt: s.now}
}

func (s *script) expectSends(when string, want int) {
	s.t.Helper()
	if len(s.out.sends) != want {
		s.t.Errorf("%s: %d sends, want %d", when, len(s.out.sends), want)
	}
}

func TestALoneMessageGoesAtItsMillisecondWithoutWaitingForABatch(t *testing.T) {
	s := newScript(t)
	s.after(0, s.answer(5*time.Millisecond))
	if s.expectSends("before it is due", 0); s.out.wait != 5*time.Millisecond {
		t.Errorf("the scheduler sleeps for %s", s.out.wait)
	}
	s.after(s.out.wait)
	s.expectSends("when it is due", 1)
}

func TestWhatWasReadBeforeAPauseIsNotSentAfterIt(t *testing.T) {
	s := newScript(t)
	s.after(simSession, s.answer(0))
	s.expectSends("paused before the reply", 0)

	s.after(0, s.answer(0, 30*time.Millisecond))
	s.expectSends("read again", 1)
	sent := s.out.sends[0].Messages[0]
	if s.after(simSession, written{to: kafkaio.TopicPartition{Topic: sent.Topic, Partition: sent.Partition}, count: 1}); len(s.out.polls) == 0 {
		t.Error("nothing is read again")
	}
	s.expectSends("paused with a message read ahead", 0)
}

func TestWhatWasReadAheadDoesNotFollowItsReplacement(t *testing.T) {
	s := newScript(t)
	first := s.answer(30 * time.Millisecond)
	s.after(0, first, arrived{0, s.now.UnixMilli()})
	replacement := s.answer(0)
	old := first.polls[0].deliveries[0]
	replacement.polls[0].deliveries[0].Member = "another stamp " + entry.Member(old.ID)
	s.after(0, replacement)
	s.expectSends("the replacement is due", 1)
	sent := s.out.sends[0].Messages[0]
	s.after(30*time.Millisecond, written{to: kafkaio.TopicPartition{Topic: sent.Topic, Partition: sent.Partition}, count: 1})
	s.expectSends("the old version is due", 0)
}

func TestAThrottleIsNotSilence(t *testing.T) {
	s := newScript(t)
	s.after(0, s.answer(0))
	if s.after(3*patience, throttled{s.now.Add(3 * patience)}); len(s.out.reports) > 0 || s.health().problem != nil {
		t.Errorf("a throttled send was reported as %+v, with %+v", s.out.reports, s.health())
	}
	if s.after(patience); len(s.out.reports) != 1 || s.out.reports[0].outcome != retried {
		t.Errorf("a send that stayed unanswered was reported as %+v", s.out.reports)
	}
}

func TestASilentPartitionLeavesItsTargetAndTheMemoryToTheOthers(t *testing.T) {
	s := newScript(t)
	reply := s.answer(0, 0)
	loop, follower := reply.polls[0].deliveries[0], reply.polls[0].deliveries[1]
	loop.ID, loop.Again, loop.size = "{tag}loop", loop.fireAt+1, maxBytes
	follower.ID, follower.fireAt = "{tag}follower", loop.fireAt+2
	s.after(0, reply)
	s.expectSends("the loop is due", 1)

	s.after(patience)
	if read := s.out.polls[0][0].read; len(read.Busy) > 0 || read.MaxBytes == 0 {
		t.Errorf("once the loop is set aside, the read is %+v", read)
	}
}

func TestAMissingTargetIsNotAskedAboutWithoutAPause(t *testing.T) {
	s := newScript(t)
	s.retryFor = readAhead / 2
	reply := s.answer(0)
	reply.polls[0].deliveries[0].route = missingRoute
	s.after(0, reply)
	if held := s.out.polls[0][0].finish.Troubles[shard.Lane{Target: "a"}]; held.RetryAt <= s.now.Add(readAhead).UnixMilli() {
		t.Errorf("the lane is read again at once: %+v", held)
	}
}

func TestANewOwnerKeepsTheTurnOfASlowTarget(t *testing.T) {
	slow, changed := shard.Lane{Target: "a"}, shard.Lane{Target: "b"}
	s, turn := &script{scheduler: newScheduler(rules{trust: simTrust}, []int{0}), t: t, now: simStart}, simStart.Add(time.Minute).UnixMilli()
	s.after(0)
	s.after(0, claimed{
		shards:   []shard.Claimed{{Lease: shard.Lease{Owner: "me"}, Held: map[shard.Lane]int64{slow: turn, changed: turn}}},
		policies: shard.Policies{"a": {Rate: 0.1, RateAt: 1}, "b": {Rate: 100, RateAt: 1}},
	})
	if holds := s.out.polls[0][0].finish.Holds; !maps.Equal(holds, map[shard.Lane]int64{changed: simStart.UnixMilli()}) {
		t.Errorf("the holds are set to %v", holds)
	}
	s.now = time.UnixMilli(turn)
	s.after(0, s.answer(0))
	s.expectSends("at its turn, with no new permit", 1)
}

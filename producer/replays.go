package producer

import (
	"time"

	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// While intake stores what the journal names, the shard is taken again now and
// then, so that Redis does not keep what has gone. That is given a fifth of the time at most.
const leastRetakeWait, retakeRest = time.Second, 4

// shardJournal is what the scheduler knows of a shard's journal.
type shardJournal struct {
	// The position is that of the owner's last record, or the end of its fence.
	shard.JournalPosition
	fenceEnd int64
	doubts   journal.Doubts
	// replayBegan is zero unless a replay is under way, before which nothing is read.
	replayBegan time.Time
	retakeAt    time.Time
	retakeWait  time.Duration
	err         error // of the last replay
}

func (s *scheduler) startReplay(sh *shardState) {
	sh.journal = shardJournal{replayBegan: s.now.local}
	s.out.replay = append(s.out.replay, sh.lease)
}

func (sh *shardState) replaying() bool { return !sh.journal.replayBegan.IsZero() }

func (e replayed) apply(s *scheduler) {
	sh := s.shard(e.shard)
	took := s.now.local.Sub(sh.journal.replayBegan)
	if e.err != nil {
		sh.journal, sh.claimAt = shardJournal{err: e.err}, s.now.local.Add(shortestHold)
		s.lose(sh)
		s.noteFatal(e.err)
		return
	}
	wait := max(leastRetakeWait, retakeRest*took)
	sh.lease = e.Lease
	sh.journal = shardJournal{JournalPosition: e.Last, fenceEnd: e.Last.Offset, doubts: e.Doubts, retakeAt: s.now.local.Add(wait), retakeWait: wait}
}

// mayRetake reports whether a poll is to look if intake has got anywhere with the doubts.
func (s *scheduler) mayRetake(sh *shardState) bool {
	j := &sh.journal
	if len(j.doubts) == 0 || s.now.local.Before(j.retakeAt) {
		return false
	}
	j.retakeAt = s.now.local.Add(j.retakeWait)
	return true
}

// noteJournaled reports whether a record at that offset may be committed. Another line's answer may have overtaken its own.
func (sh *shardState) noteJournaled(offset int64) bool {
	j := &sh.journal
	if journal.Follows(j.Offset, offset) {
		j.Offset = offset
	}
	return offset > j.fenceEnd && offset <= j.Offset
}

// replayFrom returns where the next owner has to read from, or zero if Redis's position is to stay. It passes only
// what an earlier poll has recorded, so the lease that goes with it vouches that Redis has not lost that.
func (sh *shardState) replayFrom() shard.JournalPosition {
	if sh.journal.fenceEnd == 0 || len(sh.journal.doubts) > 0 {
		return shard.JournalPosition{}
	}
	from := shard.JournalPosition{Topic: sh.journal.Topic, Offset: sh.journal.Offset + 1}
	for _, d := range sh.hand {
		if d.journaledFrom != 0 && (d.state == sent || d.state == announcing || d.state == finished) {
			from.Offset = min(from.Offset, d.journaledFrom)
		}
	}
	return from
}

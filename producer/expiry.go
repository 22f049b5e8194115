package producer

import (
	"errors"
	"time"
)

var errExpired = errors.New("it has expired")

// expiresBefore returns the time before which entries have expired. As for a delivery, a cancel that was sent a second earlier wins.
func (s *scheduler) expiresBefore(sh *shardState) int64 { return min(s.shardTime(sh), sh.allowed) }

func (s *scheduler) hasExpired(d *delivery) bool {
	return d.expiresAt != 0 && !d.letter && d.expiresAt < s.shardTime(d.shard)
}

// expire sends an occurrence's dead letter in its place.
func (s *scheduler) expire(d *delivery) {
	d.fallback, d.Progress, d.Again = d.lane.ForExpired(), d.occurrence, 0
	if d.SkipExpired(s.shardTime(d.shard)) {
		d.Again = d.FireAt()
	}
	s.sendLetter(d, errExpired)
}

// deadlineOf returns the local time at which all of a batch has expired, or zero. Giving it up sooner could make a duplicate.
func (s *scheduler) deadlineOf(batch []*delivery) time.Time {
	// A healthy broker gets its moment, or a letter would have to doubt whether its message had gone.
	wait := patience
	for _, d := range batch {
		if d.expiresAt == 0 || d.letter {
			return time.Time{}
		}
		wait = max(wait, time.UnixMilli(d.expiresAt+1).Sub(s.now.redis))
	}
	return s.now.local.Add(wait)
}

package producer

import (
	"cmp"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// A lane is held half as long as it has been failing, within these limits.
	shortestHold = 250 * time.Millisecond
	longestHold  = 30 * time.Second
	// retrySpacing keeps thousands of failing lanes from coming back at once, to crowd out the others.
	retrySpacing  = 5 * time.Millisecond
	maxErrorBytes = 300
)

// fail makes a dead letter of a delivery that only a letter can end, and otherwise holds it for another attempt.
func (s *scheduler) fail(d *delivery, err error) {
	now, verdict := s.now.redis.UnixMilli(), kafkaio.Judge(err)
	trouble := *cmp.Or(d.Trouble, &shard.Trouble{})
	trouble.Since, trouble.Error = cmp.Or(trouble.Since, now), fmt.Sprintf("%.*s", maxErrorBytes, err.Error())
	trouble.RetryAt = now + min(max((now-trouble.Since)/2, shortestHold.Milliseconds()), longestHold.Milliseconds())

	switch {
	case d.note != nil:
	case verdict == kafkaio.Refused:
		if d.fallback != d.lane.ForExpired() {
			d.fallback = d.lane.ForRefused()
		}
		if !d.letter || kafkaio.TooLarge(err) && d.cut() {
			s.sendLetter(d, err)
			return
		}
	case d.letter:
	case verdict == kafkaio.Missing:
		trouble.MissingSince = cmp.Or(trouble.MissingSince, now)
		deadline := max(trouble.MissingSince, d.fireAt, d.Arrival) + s.retryFor.Milliseconds()
		if deadline <= now {
			s.sendLetter(d, err)
			return
		}
		trouble.RetryAt = max(min(trouble.RetryAt, deadline), now+shortestHold.Milliseconds())
	default:
		// An outage of any length dead-letters nothing, nor counts toward it.
		trouble.MissingSince = 0
		s.outage.note(err, s.now.local)
	}

	d.state = dropped
	d.lane, d.Trouble, d.bars = d.fallback, &trouble, nil
	if sh := d.shard; sh.troubles[d.lane].RetryAt == 0 { // the first in the lane decides
		sh.lastRetry = max(sh.lastRetry, now) + retrySpacing.Milliseconds()
		trouble.RetryAt = max(trouble.RetryAt, sh.lastRetry)
		sh.setTrouble(d.lane, trouble)
	}
	d.shard.block(d.lane)
	s.out.reports = append(s.out.reports, report{retried, d, err})
}

// sendLetter queues the delivery's dead letter, or that letter again once it has been cut down.
func (s *scheduler) sendLetter(d *delivery, err error) {
	if d.dropFollowers(); !s.maySend(d.shard) {
		d.shard.drop(d)
		return
	}
	if !d.letter {
		d.letter, d.message = true, s.undeliverable(d, err)
	}
	d.proven = false
	d.message.Err = s.deadLetters.Place(&d.message, s.turn, func(int32) bool { return true })
	s.enqueue(d)
}

func (sh *shardState) setTrouble(lane shard.Lane, trouble shard.Trouble) {
	if sh.troubles == nil {
		sh.troubles = make(map[shard.Lane]shard.Trouble)
	}
	sh.troubles[lane] = trouble
}

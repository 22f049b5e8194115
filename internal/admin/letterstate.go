package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/statetopic"
)

// LetterState is open, replayed or dismissed; or unknown, if the state topic cannot be read.
type LetterState = statetopic.LetterState

// The states of a letter.
const (
	LetterOpen                  = statetopic.Open
	LetterReplayed              = statetopic.Replayed
	LetterDismissed             = statetopic.Dismissed
	LetterUnknown   LetterState = "unknown"
)

const (
	// MaxLetters is the most letters that one call may name.
	MaxLetters = 1000
	// statePatience is how long letters wait for their states when nothing depends on those.
	statePatience = 3 * time.Second
	// lettersLockLasts is how long a process that dies holds the others up. It has room for a batch's
	// requests and lockedPatience.
	lettersLock, lettersLockLasts = "letters", 15 * time.Second
	// The waits for states to be recorded. Without the lock, that may include their first reading.
	lockedPatience, unlockedPatience = 5 * time.Second, 15 * time.Second
)

// fillStates fails only if the states are needed. Otherwise it leaves them unknown.
func (a *Admin) fillStates(ctx context.Context, letters []*LetterSummary, needed bool) error {
	if len(letters) == 0 {
		return nil
	}
	if !needed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, statePatience)
		defer cancel()
	}
	handled := make([]statetopic.Handling, len(letters))
	for i, l := range letters {
		handled[i] = l.handling(LetterUnknown, 0)
	}
	if err := a.handled.Fill(ctx, handled); err != nil && needed {
		return explainStateTopic(err)
	}
	for i, l := range letters {
		l.State, l.HandledAt = handled[i].State, Instant(handled[i].At)
	}
	return nil
}

func (l *LetterSummary) handling(state LetterState, at int64) statetopic.Handling {
	return statetopic.Handling{LetterKey: statetopic.LetterKey(l.LetterRef), State: state, At: at, LetterAt: int64(l.At)}
}

func explainStateTopic(err error) error {
	if errors.Is(err, statetopic.ErrOff) {
		return refuse(CodeStateTopicOff, "%v", err)
	}
	return err
}

// withLettersLocked keeps two callers, on any instances, from both finding a letter open and acting on it.
func (a *Admin) withLettersLocked(ctx context.Context, work func() error) error {
	// The first reading of the states may take longer than the lock lasts.
	if err := a.handled.Fill(ctx, nil); err != nil {
		return explainStateTopic(err)
	}
	unlock, err := a.lock(ctx, lettersLock, lettersLockLasts, refuse(CodeUnavailable, "other dead letters are being replayed or dismissed; try again"))
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}

// record gives the letters a state. Once begun it goes on, as a write does.
func (a *Admin) record(ctx context.Context, log *topicLog, letters []*LetterSummary, state LetterState, patience time.Duration) error {
	if len(letters) == 0 {
		return nil
	}
	handled := make([]statetopic.Handling, len(letters))
	for i, l := range letters {
		handled[i] = l.handling(state, time.Now().UnixMilli())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := a.handled.Record(ctx, handled, log.starts); err != nil {
		return explainStateTopic(err)
	}
	for _, l := range letters {
		l.State = state
	}
	return nil
}

// withLetters gives work the topic and the letters asked for, each once and in the topic's order.
func (a *Admin) withLetters(ctx context.Context, asked []LetterRef, work func(*topicLog, []LetterRef) error) error {
	if len(asked) == 0 || len(asked) > MaxLetters {
		return refuse(CodeBadRequest, "name from 1 to %d letters", MaxLetters)
	}
	if err := a.kafkaReads.enter(ctx); err != nil {
		return err
	}
	defer a.kafkaReads.leave()
	log, err := a.readLog(ctx, a.settings.DeadLetterTopic)
	if err != nil {
		return err
	}
	return work(&log, slices.Compact(slices.SortedFunc(slices.Values(asked), LetterRef.compare)))
}

func (r LetterRef) compare(other LetterRef) int {
	return cmp.Or(cmp.Compare(r.Partition, other.Partition), cmp.Compare(r.Offset, other.Offset))
}

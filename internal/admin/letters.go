package admin

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// searchedLetters is about how many letters one filtered page looks at.
const searchedLetters = 2000

// LetterFilter chooses dead letters. An empty field matches all.
type LetterFilter struct {
	Code, ID, Target string
	State            LetterState
	// Reason is any part of its text, in any case.
	Reason string
}

func (f LetterFilter) matches(l *LetterSummary) bool {
	return (f.Code == "" || f.Code == l.Code) && (f.ID == "" || f.ID == string(l.ID)) && (f.Target == "" || f.Target == l.Target) &&
		(f.State == "" || f.State == l.State) && strings.Contains(strings.ToLower(l.Reason), strings.ToLower(f.Reason))
}

// LetterPage is a run of dead letters, from the newest.
type LetterPage struct {
	Letters []LetterSummary `json:"letters"`
	// Cursor is empty on the last page. A page with a cursor may be short, or even empty.
	Cursor  string `json:"cursor,omitempty"`
	Scanned int    `json:"scanned"`
}

// letterStack is the newest letters of one partition that no page has shown yet.
type letterStack struct {
	letters []LetterSummary
	// The stack was read from base, and the partition has letters down to start.
	start, base int64
}

// unseenEnd is the offset below which the partition is still to be shown.
func (s *letterStack) unseenEnd() int64 {
	if len(s.letters) == 0 {
		return s.base
	}
	return s.top().Offset + 1
}

func (s *letterStack) top() *LetterSummary { return &s.letters[len(s.letters)-1] }

// Letters returns the page that follows cursor, looking at a bounded number of letters.
func (a *Admin) Letters(ctx context.Context, f LetterFilter, cursor string, limit int) (LetterPage, error) {
	if err := checkLimit(limit); err != nil {
		return LetterPage{}, err
	}
	if !slices.Contains([]LetterState{"", LetterOpen, LetterReplayed, LetterDismissed}, f.State) {
		return LetterPage{}, refuse(CodeBadRequest, "the state %.64q is none of open, replayed and dismissed", f.State)
	}
	depth := limit
	if f != (LetterFilter{}) {
		depth = searchedLetters
	}
	stacks, err := a.readStacks(ctx, cursor, depth)
	if err != nil {
		return LetterPage{}, err
	}
	var letters []*LetterSummary
	for _, stack := range stacks {
		for i := range stack.letters {
			letters = append(letters, &stack.letters[i])
		}
	}
	if err := a.fillStates(ctx, letters, f.State != ""); err != nil {
		return LetterPage{}, err
	}

	page := LetterPage{Letters: []LetterSummary{}}
	for len(page.Letters) < limit {
		stack := newestStack(stacks)
		if stack == nil {
			break
		}
		if page.Scanned++; f.matches(stack.top()) {
			page.Letters = append(page.Letters, *stack.top())
		}
		stack.letters = stack.letters[:len(stack.letters)-1]
	}
	if slices.ContainsFunc(stacks, func(s letterStack) bool { return s.unseenEnd() > s.start }) {
		var ends []byte
		for i := range stacks {
			ends = binary.AppendVarint(ends, stacks[i].unseenEnd())
		}
		page.Cursor = base64.RawURLEncoding.EncodeToString(ends)
	}
	return page, nil
}

// newestStack returns nil once a stack has run out above letters that may be newer than the others'.
func newestStack(stacks []letterStack) (newest *letterStack) {
	for i := range stacks {
		switch s := &stacks[i]; {
		case len(s.letters) == 0 && s.base > s.start:
			return nil
		case len(s.letters) > 0 && (newest == nil || s.top().At > newest.top().At):
			newest = s
		}
	}
	return newest
}

func (a *Admin) readStacks(ctx context.Context, cursor string, depth int) ([]letterStack, error) {
	if err := a.kafkaReads.enter(ctx); err != nil {
		return nil, err
	}
	defer a.kafkaReads.leave()
	log, err := a.readLog(ctx, a.settings.DeadLetterTopic)
	if err != nil {
		return nil, err
	}
	if cursor != "" {
		if err := lowerEnds(log.ends, cursor); err != nil {
			return nil, err
		}
	}

	depth = min(depth, max(searchedLetters/len(log.ends), DefaultLimit))
	stacks := make([]letterStack, len(log.ends))
	for partition := range int32(len(stacks)) {
		s, end := &stacks[partition], log.ends[partition]
		s.start, s.base = log.starts[partition], max(log.starts[partition], end-int64(depth))
		if _, err := a.kafka.ReadRange(ctx, log.Topic, partition, s.base, end, func(r *kafkaio.Record) bool {
			s.letters = append(s.letters, summariseLetter(partition, r))
			return true
		}); err != nil {
			return nil, err
		}
	}
	return stacks, nil
}

// lowerEnds applies a cursor. A partition that was added after the first page is left out.
func lowerEnds(ends []int64, cursor string) error {
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return errBadCursor
	}
	for partition := range ends {
		end, length := binary.Varint(raw)
		if length < 0 || end < 0 {
			return errBadCursor
		}
		ends[partition], raw = min(ends[partition], end), raw[length:]
	}
	if len(raw) > 0 {
		return errBadCursor
	}
	return nil
}

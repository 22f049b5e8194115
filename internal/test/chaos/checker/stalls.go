package checker

import (
	"cmp"
	"slices"
)

// promptAck is the longest that a request takes to be sent and acknowledged when nothing is in its way.
const promptAck = 50

// stalls are the times, apart and in order, in which the machine or the broker stood still. The
// requests show them, and do not pass through the bridge. Rules that bound a time leave them out,
// so that a slow machine breaks none.
type stalls []Span

func stallsOf(requests []Request) (merged stalls) {
	var slow []Span
	for i := range requests {
		if r := &requests[i]; r.Acked-r.Sent > promptAck {
			slow = append(slow, Span{r.Sent, r.Acked})
		}
	}
	slices.SortFunc(slow, func(x, y Span) int { return cmp.Compare(x.From, y.From) })
	for _, span := range slow {
		if last := len(merged) - 1; last >= 0 && span.From <= merged[last].To {
			merged[last].To = max(merged[last].To, span.To)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// within returns how much of the span was stalled.
func (s stalls) within(span Span) (stalled int64) {
	for _, stall := range s {
		stalled += max(0, min(stall.To, span.To)-max(stall.From, span.From))
	}
	return stalled
}

// after returns when the given length of unstalled time has passed.
func (s stalls) after(from, length int64) int64 {
	to := from + length
	for _, stall := range s {
		if stall.From < to && stall.To > from {
			to += stall.To - max(stall.From, from)
		}
	}
	return to
}

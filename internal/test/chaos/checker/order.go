package checker

import (
	"cmp"
	"slices"
	"strings"
)

// lane is a set of messages that must reach one target partition in order.
type lane struct {
	target          Target
	targetPartition int32
	tag             string
	partition       int32    // of requests with no id
	loop            *Request // a loop that shares its lane with nothing
}

// passage is the first delivery of an occurrence.
type passage struct {
	request *Request
	*Output
	// resumed is the offset at which its loop last went on from an expired run, or 0. What was written before may have overtaken it.
	resumed int64
}

func laneOf(r *Request) (l lane, ordered bool) {
	l.target, l.targetPartition = r.Target, r.TargetPartition
	switch l.tag = tagOf(r.ID); {
	case r.Action != Schedule || r.Jitter > 0:
		return l, false
	case r.MissedOnce:
		// After a loss of Redis it may deliver a run that it skipped the first time.
		return l, false
	case r.ID == "":
		l.partition = r.Partition
	case l.tag == "":
		l.loop = r
		return l, r.Times > 1
	}
	return l, true
}

func tagOf(id string) string {
	_, rest, _ := strings.Cut(id, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed {
		return tag
	}
	return ""
}

func (a *audit) checkOrder(requests []Request) {
	lanes := make(map[lane][]passage)
	for i := range requests {
		r := &requests[i]
		l, ordered := laneOf(r)
		run, expiredRun, resumed := 0, 0, int64(0)
		for _, o := range a.copies[r] {
			if o.ErrorCode == codeExpired {
				expiredRun = o.Run
			}
			if ordered && o.isDelivery() && o.Run != run {
				if expiredRun > 0 && expiredRun < o.Run {
					expiredRun, resumed = 0, o.Offset
				}
				lanes[l], run = append(lanes[l], passage{r, o, resumed}), o.Run
			}
		}
	}
	for _, passages := range lanes {
		slices.SortFunc(passages, func(x, y passage) int { return cmp.Compare(x.Offset, y.Offset) })
		a.report.Ordered += len(passages)
		a.checkLane(passages)
	}
}

func (a *audit) checkLane(passages []passage) {
	// latestDue[i] is the latest due time up to passage i. It ends the search for overtakers.
	latestDue := make([]int64, len(passages))
	for i, p := range passages {
		latestDue[i] = max(p.Due, latestDue[max(0, i-1)])
		var first *passage
		for j := i - 1; j >= 0 && latestDue[j] >= p.Due; j-- {
			if passages[j].Offset >= p.resumed && p.belongsBefore(passages[j]) && !a.keptOut(p, passages[j]) {
				first = &passages[j]
			}
		}
		if first != nil {
			a.report.note(OutOfOrder, "%s: due %d, written %d, after %s: due %d, written %d", p.request, p.Due, p.Written, first.request, first.Due, first.Written)
		}
	}
}

// keptOut reports whether a full Redis may have held other and had no room for p. Waiting for p would keep it full.
func (a *audit) keptOut(p, other passage) bool {
	mine, theirs := p.request, other.request
	isReadFirst := mine.Partition == theirs.Partition && mine.Offset <= theirs.Offset
	return slices.ContainsFunc(a.faults, func(f Fault) bool {
		// Only a snapshot gives back a request without those before it, when its scan has met just some of the newest.
		if isReadFirst && !slices.ContainsFunc(a.faults, func(loss Fault) bool { return loss.Cause == RedisLoss && loss.Since == f.Since }) {
			return false
		}
		// An earlier fault of its burst may have left p unread, or taken it out of Redis.
		return f.Full && (mine.Acked >= f.Start-timely || f.Since < f.Start) && f.Start <= other.Written && other.Written <= f.Recovered
	})
}

// belongsBefore reports whether p had to be written before other.
func (p passage) belongsBefore(other passage) bool {
	mine, theirs := p.request, other.request
	sameSource := mine.Partition == theirs.Partition
	// The bridge has p by the time it sends other only if it read p first, or had to wait for it.
	if arrived := sameSource && mine.Offset <= theirs.Offset || mine.Acked <= other.Due-timely; !arrived {
		return false
	}
	switch {
	case p.Due != other.Due:
		return p.Due < other.Due
	case sameSource:
		return mine.Offset < theirs.Offset
	default:
		return mine.Timestamp < theirs.Timestamp
	}
}

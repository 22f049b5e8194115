package delaystore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// lanesPerScript bounds a script that looks at lanes for an operator.
const lanesPerScript = 200

// maxHinted is how many lanes a script is given in case it needs them.
const maxHinted = 128

// laneHint holds lanes that a script is likely to need. It is safe for concurrent use.
type laneHint struct{ lanes atomic.Pointer[[]string] }

func (h *laneHint) set(lanes []string) {
	h.lanes.Store(new(slices.Clip(lanes[:min(len(lanes), maxHinted)])))
}

// setLast keeps the end of a call's lanes, where those that its script asked for are.
func (h *laneHint) setLast(lanes []string) { h.set(lanes[max(0, len(lanes)-maxHinted):]) }

func (h *laneHint) get() []string {
	if lanes := h.lanes.Load(); lanes != nil {
		return *lanes
	}
	return nil
}

// laneInfo is a lane as an operator's read sees it.
type laneInfo struct {
	name string
	head int64 // its first fire time
}

// lanes lists a shard's lanes that begin by a time, by their first fire time, without those of notes. Format 1's sorted set comes first, if it exists.
func (s *Store) lanes(ctx context.Context, n int, through int64) ([]laneInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe := s.client.Pipeline()
	old := pipe.ZRangeWithScores(ctx, s.keys[n].named(format1Pending), 0, 0)
	heads := pipe.ZRangeArgsWithScores(ctx, redis.ZRangeArgs{Key: s.keys[n].heads(), Start: "-inf", Stop: through, ByScore: true})
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, explain(err)
	}
	var lanes []laneInfo
	for _, head := range old.Val() {
		lanes = append(lanes, laneInfo{format1Pending, int64(head.Score)})
	}
	for _, head := range heads.Val() {
		if name := fmt.Sprint(head.Member); !strings.HasPrefix(name, entry.NotesTarget) {
			lanes = append(lanes, laneInfo{name, int64(head.Score)})
		}
	}
	return lanes, nil
}

// lanesOf lists the lanes that one target may have, without their fire times. Healthy targets add nothing to its cost.
func (s *Store) lanesOf(ctx context.Context, n int, target string) ([]laneInfo, error) {
	if strings.ContainsAny(target, `*?[\/+`) {
		return nil, nil // no topic has such a name
	}
	aside, err := s.asideLanes(ctx, n, target)
	lanes := []laneInfo{{name: target}}
	for _, lane := range aside {
		lanes = append(lanes, laneInfo{name: lane.String()})
	}
	return lanes, err
}

// asideLanes returns the lanes that are set aside, of the targets that match a pattern.
func (s *Store) asideLanes(ctx context.Context, n int, targets string) (lanes []shard.Lane, err error) {
	var names []string
	err = s.scanHash(ctx, s.keys[n].troubles(), targets+"/*", func(name, _ string) { names = append(names, name) })
	for _, name := range unique(names) {
		lanes = append(lanes, shard.ParseLane(name))
	}
	return lanes, err
}

func (s *Store) scanHash(ctx context.Context, key, pattern string, each func(field, value string)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		var fields []string
		var err error
		if fields, cursor, err = s.client.HScan(ctx, key, cursor, pattern, 1000).Result(); err != nil {
			return explain(err)
		}
		for pair := range slices.Chunk(fields, 2) {
			each(pair[0], pair[1])
		}
	}
	return nil
}

func formatTrouble(t shard.Trouble) string {
	if t == (shard.Trouble{}) {
		return ""
	}
	return formatNumbers(t.RetryAt, t.Since, t.MissingSince) + " " + t.Error
}

// parseTrouble takes a number that it cannot read for 0, which only brings the next attempt forward.
func parseTrouble(text string) (t shard.Trouble) {
	for _, number := range []*int64{&t.RetryAt, &t.Since, &t.MissingSince} {
		var word string
		word, text, _ = strings.Cut(text, " ")
		*number, _ = strconv.ParseInt(word, 10, 64)
	}
	t.Error = text
	return t
}

func namesOf(lanes []laneInfo) []string {
	names := make([]string, len(lanes))
	for i, lane := range lanes {
		names[i] = lane.name
	}
	return names
}

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

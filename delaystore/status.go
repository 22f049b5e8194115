package delaystore

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const takeoverMark = "!"

// Status describes the given shards, in order, or all of them if none is given.
func (s *Store) Status(ctx context.Context, shards ...int) ([]shard.Status, error) {
	var calls []call
	for _, n := range shards {
		calls = append(calls, call{shard: n})
	}
	for n := 0; len(shards) == 0 && n < entry.Shards; n++ {
		calls = append(calls, call{shard: n})
	}
	s.run(ctx, statusScript, calls)

	statuses := make([]shard.Status, len(calls))
	for i := range calls {
		c := &calls[i]
		if c.err != nil {
			return nil, c.err
		}
		now := s.observe(c, 0)
		statuses[i] = shard.Status{
			Now: now, Full: c.reply.bool(1), Pending: c.reply.int(2), Tombstones: c.reply.int(3), PutBack: c.reply.int(4),
			Overdue: max(overdue(c.reply.list(5), now), overdue(c.reply.list(6), now)),
		}
		if err := parseState(&statuses[i], c.reply.list(7).pairs()); err != nil {
			return nil, fmt.Errorf("%s is damaged; delete it to have the shard rebuilt from Kafka: %w", s.keys[c.shard][stateKey], err)
		}
	}
	return statuses, nil
}

// overdue does not count the time before a request arrived: it may be for any past instant.
func overdue(memberAndScore reply, now int64) int64 {
	score, err := strconv.ParseFloat(memberAndScore.text(1), 64)
	if err != nil {
		return 0
	}
	return max(0, now-max(int64(score), entry.Member(memberAndScore.text(0)).Arrival()))
}

func parseState(status *shard.Status, fields map[string]string) error {
	status.Owner = fields["owner"]
	status.Frontier, _ = strconv.ParseInt(fields["frontier"], 10, 64) // absent means 0
	for text := range strings.FieldsSeq(fields["sources"]) {
		text, takeover := strings.CutSuffix(text, takeoverMark)
		source, err := entry.ParseSource(text)
		if err != nil {
			return err
		}
		status.Watched = append(status.Watched, shard.Watched{Source: source, Takeover: takeover})
	}

	status.Checkpoints = make(map[entry.Source]shard.Checkpoint)
	status.Times = make(map[entry.Source]shard.Times)
	for name, value := range fields {
		prefix, text, perSource := strings.Cut(name, ":")
		if !perSource {
			continue
		}
		source, err := entry.ParseSource(text)
		if err != nil {
			return err
		}
		var numbers [3]int64
		for i, word := range strings.SplitN(value, " ", len(numbers)) {
			if numbers[i], err = strconv.ParseInt(word, 10, 64); err != nil {
				return err
			}
		}
		switch prefix {
		case "c":
			status.Checkpoints[source] = shard.Checkpoint{Offset: numbers[0], Arrival: numbers[1], Known: true}
		case "t":
			status.Times[source] = shard.Times{Frontier: numbers[0], Horizon: numbers[1], Position: numbers[2]}
		}
	}
	return nil
}

package delaystore

import (
	"cmp"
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
		calls = append(calls, statusCall(n))
	}
	for n := 0; len(shards) == 0 && n < entry.Shards; n++ {
		calls = append(calls, statusCall(n))
	}
	s.run(ctx, statusScript, calls)

	statuses := make([]shard.Status, len(calls))
	for i := range calls {
		c := &calls[i]
		if c.err != nil {
			return nil, c.err
		}
		statuses[i] = shard.Status{
			Now: s.observe(c, 0), Full: c.reply.bool(1),
			Pending: max(0, c.reply.int(2)-c.reply.int(3)), Tombstones: c.reply.int(3),
		}
		if err := parseState(&statuses[i], c.reply.list(4).pairs()); err != nil {
			return nil, fmt.Errorf("%s is damaged; delete it to have the shard rebuilt from Kafka: %w", s.keys[c.shard].state(), err)
		}
	}
	return statuses, nil
}

func statusCall(n int) call { return call{shard: n, args: []any{entry.NotesRoute.Ref}} }

func parseState(status *shard.Status, fields map[string]string) error {
	status.Owner, status.Released = fields["owner"], fields["released"] == fields["owner"]
	_, status.Sweeping = fields["sweep"]
	status.LostAt, _ = strconv.ParseInt(fields["blind"], 10, 64)
	status.Unsure, _ = strconv.ParseInt(fields["unsure"], 10, 64)
	status.Outdated = fields["format"] != "" && fields["format"] != strconv.Itoa(entry.Format)
	status.DamagedAt, _ = strconv.ParseInt(fields["damaged"], 10, 64)
	status.Frontier, _ = strconv.ParseInt(fields["frontier"], 10, 64) // absent means 0
	parseSnapshotState(status, fields)
	for text := range strings.FieldsSeq(fields["sources"]) {
		text, takeover := strings.CutSuffix(text, takeoverMark)
		source, err := entry.ParseSource(text)
		if err != nil {
			return err
		}
		status.Watched = append(status.Watched, shard.Watched{Source: source, Takeover: takeover})
	}

	status.Checkpoints = make(map[entry.Source]shard.Checkpoint)
	status.UpgradedAt = make(map[entry.Source]int64)
	status.Times = make(map[entry.Source]shard.Times)
	for name, value := range fields {
		prefix, text, perSource := strings.Cut(name, ":")
		if !perSource || prefix == "p" {
			continue
		}
		source, err := entry.ParseSource(text)
		if err != nil {
			return err
		}
		var numbers [4]int64
		for i, word := range strings.SplitN(value, " ", len(numbers)) {
			if numbers[i], err = strconv.ParseInt(word, 10, 64); err != nil {
				return err
			}
		}
		switch prefix {
		case "c":
			status.Checkpoints[source] = shard.Checkpoint{Offset: numbers[0], Arrival: numbers[1], Epoch: int32(numbers[2]), Newest: numbers[3], Known: true}
			if status.Outdated {
				status.UpgradedAt[source] = numbers[0]
			}
		case "u":
			status.UpgradedAt[source] = numbers[0]
		case "t":
			status.Times[source] = shard.Times{Frontier: numbers[0], Horizon: numbers[1], Position: numbers[2], Throttled: numbers[3]}
		}
	}
	return nil
}

// parseSnapshotState takes what is absent or unreadable for 0, which at worst brings a snapshot forward.
func parseSnapshotState(status *shard.Status, fields map[string]string) {
	_, _ = fmt.Sscan(fields["snapshot"], &status.Saved.ID, &status.Saved.At)
	_ = status.Journal.UnmarshalText([]byte(fields["journal"]))
	status.Journaled, _ = strconv.ParseInt(fields["journaled"], 10, 64)
	status.UnsavedSince, _ = strconv.ParseInt(cmp.Or(fields["unsaved"], fields["changed"]), 10, 64)
	if fields["rebuild"] != "" {
		status.Rebuild = &shard.Rebuild{Loading: fields["loaded"] != ""}
		_, _ = fmt.Sscan(fields["loaded"], &status.Rebuild.Loaded, &status.Rebuild.Total, &status.Rebuild.Blocked)
	}
}

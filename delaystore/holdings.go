package delaystore

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var holdingsScript = loadScript("holdings", "labels")

// Holdings answers for every id of the inquiries, with one round trip for a batch from each shard. It changes nothing.
func (s *Store) Holdings(ctx context.Context, inquiries ...shard.Inquiry) (map[string]shard.Holding, error) {
	holdings := make(map[string]shard.Holding)
	for left := slices.Clone(inquiries); ; {
		if left = slices.DeleteFunc(left, func(q shard.Inquiry) bool { return len(q.IDs) == 0 }); len(left) == 0 {
			return holdings, nil
		}
		calls := make([]call, len(left))
		for i := range left {
			calls[i] = holdingsCall(&left[i])
		}
		s.run(ctx, holdingsScript, calls)
		for i, c := range calls {
			found, err := c.reply.list(1), c.refusal(shard.ErrMoved)
			for j := 0; err == nil && j < len(found); j++ {
				holdings[left[i].IDs[j]], err = decodeHolding(left[i].IDs[j], found.list(j))
			}
			if err != nil {
				return nil, err
			}
			left[i].IDs = left[i].IDs[len(found):]
		}
	}
}

func holdingsCall(q *shard.Inquiry) call {
	args := []any{shard.BatchBytes, len(q.Moves)}
	for _, move := range q.Moves {
		args = append(args, move.Source.String(), formatCheckpoint(move.From))
	}
	for i := range min(len(q.IDs), shard.BatchLimit) {
		args = append(args, &q.IDs[i])
	}
	return call{shard: q.Shard, args: args}
}

// decodeHolding takes a damaged entry for none, so that an ensure replaces it.
func decodeHolding(id string, found reply) (shard.Holding, error) {
	var e entry.Stored
	if err := e.Decode(id, found.text(0), found.text(1)); errors.Is(err, entry.ErrDamaged) {
		return shard.Holding{}, nil
	} else if err != nil {
		return shard.Holding{}, err
	}
	h := shard.Holding{Source: e.Source, Offset: e.Offset, Arrival: e.Arrival}
	switch stopped := found.bool(2); {
	case stopped:
	case e.Kind == entry.Schedule:
		e.Labels = strings.Clone(e.Labels) // or they would pin the whole message
		h.Definition, h.Pending = new(e.Definition()), true
	default:
		h.Definition = e.Ended
	}
	return h, nil
}

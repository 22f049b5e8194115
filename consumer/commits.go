package consumer

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"

	"github.com/delaybridge/delaybridge/internal/entry"
)

const offsetsTimeout = 5 * time.Second

// mark is the metadata of an offset commit: what a rebuild must know when Redis
// knows nothing. It is a released format; see docs/storage.md.
type mark struct {
	Format int    `json:"delaybridge"`
	Topic  string `json:"topic"`
	// First is the lowest offset that was ever read.
	First int64 `json:"first"`
	// Offset and Through are an entry.Done.
	Offset  int64 `json:"offset"`
	Through int64 `json:"through"`
	// Policy is a digest of the settings that deny targets, and has judged the
	// requests from PolicySince on.
	Policy      string   `json:"policy"`
	PolicySince int64    `json:"policy_since"`
	Denials     []denial `json:"denials,omitempty"`
}

func (m mark) done() entry.Done { return entry.Done{Offset: m.Offset, Through: m.Through} }

// parseMark returns the zero mark for metadata that another program, or an
// earlier topic of the same name, left behind.
func parseMark(metadata string, topic entry.TopicTag) (mark, error) {
	var m mark
	err := json.Unmarshal([]byte(metadata), &m)
	if m.Format > entry.Format {
		return mark{}, fmt.Errorf("the group's offset metadata has format %d and this release reads format %d: %w", m.Format, entry.Format, entry.ErrNewerFormat)
	}
	if readable := err == nil && m.Format == entry.Format; !readable || m.Topic != topic.String() {
		m = mark{}
	}
	return m, nil
}

// commit is one partition's place in the group.
type commit struct {
	topic     string
	partition int32
	offset    int64
	mark      mark
}

// marks returns the committed marks of every request partition that has one.
func (g *generation) marks(ctx context.Context) (map[entry.Source]mark, error) {
	marks := make(map[entry.Source]mark)
	wanted := make(map[string][]int)
	for _, topic := range g.share.Topics {
		for partition := range topic.Partitions {
			wanted[topic.Name] = append(wanted[topic.Name], partition)
		}
	}
	if len(wanted) == 0 {
		return marks, nil
	}
	err := g.ask(ctx, offsetsTimeout, func(ctx context.Context, coordinator *kafka.Client) error {
		res, err := coordinator.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: g.Settings.Group, Topics: wanted})
		if err != nil {
			return err
		}
		for _, topic := range g.share.Topics {
			for _, p := range res.Topics[topic.Name] {
				if p.Error != nil {
					return p.Error
				}
				source := topic.source(p.Partition)
				if marks[source], err = parseMark(p.Metadata, source.Topic); err != nil {
					return err
				}
			}
		}
		return res.Error
	})
	if err != nil {
		return nil, fmt.Errorf("read the group's offsets: %w", err)
	}
	return marks, nil
}

// Done implements shard.Group.
func (g *generation) Done(ctx context.Context) (map[entry.Source]entry.Done, error) {
	marks, err := g.marks(ctx)
	done := make(map[entry.Source]entry.Done, len(marks))
	for source, m := range marks {
		done[source] = m.done()
	}
	return done, err
}

// commit is fenced by the generation. kafka-go's own commit calls send leader
// epoch 0, or no metadata.
func (g *generation) commit(ctx context.Context, commits []commit) error {
	req := &offsetcommit.Request{GroupID: g.Settings.Group, GenerationID: int32(g.id), MemberID: g.memberID, RetentionTimeMs: -1}
	for _, c := range commits {
		metadata, err := json.Marshal(c.mark)
		if err != nil {
			return err
		}
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].Name != c.topic {
			req.Topics = append(req.Topics, offsetcommit.RequestTopic{Name: c.topic})
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, offsetcommit.RequestPartition{
			PartitionIndex: c.partition, CommittedOffset: c.offset, CommittedLeaderEpoch: -1, CommittedMetadata: string(metadata),
		})
	}
	return g.ask(ctx, offsetsTimeout, func(ctx context.Context, coordinator *kafka.Client) error {
		res, err := coordinator.Transport.RoundTrip(ctx, coordinator.Addr, req)
		if err != nil {
			return err
		}
		for _, topic := range res.(*offsetcommit.Response).Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					return fmt.Errorf("%s/%d: %w", topic.Name, p.PartitionIndex, kafka.Error(p.ErrorCode))
				}
			}
		}
		return nil
	})
}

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
	entry.Marks
	// Policy is a digest of the settings that deny targets, and has judged the
	// requests from PolicySince on.
	Policy      string   `json:"policy"`
	PolicySince int64    `json:"policy_since"`
	Denials     []denial `json:"denials,omitempty"`
	// Grammar has read the requests from GrammarSince on, and grammar 1 those before.
	Grammar      int   `json:"grammar"`
	GrammarSince int64 `json:"grammar_since"`
	// Snapshots names the topic that has them, once one does.
	Snapshots string `json:"snapshots,omitempty"`
}

// parseMark returns the zero mark for metadata that another program, or an
// earlier topic of the same name, left behind.
func parseMark(metadata string, committed int64, topic entry.TopicTag) (mark, error) {
	var m mark
	err := json.Unmarshal([]byte(metadata), &m)
	if m.Format > entry.Format {
		return mark{}, fmt.Errorf("the group's offset metadata has format %d and this release reads format %d: %w", m.Format, entry.Format, entry.ErrNewerFormat)
	}
	if readable := err == nil && m.Format > 0; !readable || m.Topic != topic.String() {
		m = mark{}
	}
	if m.Format == 1 {
		m.GrammarSince = committed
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

// marks returns each request partition's committed mark or, failing that, its copy.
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
		res, err := coordinator.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: g.settings.Group, Topics: wanted})
		if err != nil {
			return err
		}
		for _, topic := range g.share.Topics {
			for _, p := range res.Topics[topic.Name] {
				if p.Error != nil {
					return p.Error
				}
				source := topic.source(p.Partition)
				if marks[source], err = parseMark(p.Metadata, p.CommittedOffset, source.Topic); err != nil {
					return err
				}
				g.state.ExpectSnapshots(marks[source].Snapshots)
			}
		}
		return res.Error
	})
	if err != nil {
		return nil, fmt.Errorf("read the group's offsets: %w", err)
	}
	return marks, g.restore(ctx, marks)
}

// Marks implements shard.Group.
func (g *generation) Marks(ctx context.Context) (map[entry.Source]entry.Marks, error) {
	marks, err := g.marks(ctx)
	done := make(map[entry.Source]entry.Marks, len(marks))
	for source, m := range marks {
		done[source] = m.Marks
	}
	return done, err
}

// commit is fenced by the generation. kafka-go's own commit calls send leader
// epoch 0, or no metadata.
func (g *generation) commit(ctx context.Context, commits []commit) error {
	req := &offsetcommit.Request{GroupID: g.settings.Group, GenerationID: int32(g.id), MemberID: g.memberID, RetentionTimeMs: -1}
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

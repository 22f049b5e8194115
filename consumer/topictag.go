package consumer

import (
	"context"
	"encoding/json"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// tagFor returns the tag that a topic's requests are stored under. A cluster can
// gain topic ids, and its brokers disagree meanwhile, so a tag in use comes before
// what Kafka says now. The marks and Redis each know it when the other is lost.
func (m *member) tagFor(ctx context.Context, topic kafkaio.Topic, commits map[kafkaio.TopicPartition]kafkaio.Commit) (entry.TopicTag, error) {
	tags, marked := entry.TagsOf(topic.Name, topic.ID), markedTags(commits, topic.Name)
	for _, tag := range tags {
		if marked[tag] {
			return tag, nil
		}
	}
	if topic.ID == (kafkaio.TopicID{}) {
		for tag := range marked {
			return tag, nil // that of an id which this broker does not give
		}
		return tags[0], nil
	}
	statuses, err := m.store.Status(ctx)
	if tag, found := shard.TagInUse(statuses, tags); found {
		return tag, nil
	}
	return tags[0], err
}

func markedTags(commits map[kafkaio.TopicPartition]kafkaio.Commit, topic string) map[entry.TopicTag]bool {
	marked := make(map[entry.TopicTag]bool)
	for partition, commit := range commits {
		var committed mark
		if partition.Topic == topic && json.Unmarshal([]byte(commit.Metadata), &committed) == nil {
			if source, err := entry.ParseSource(committed.Topic + ".0"); err == nil {
				marked[source.Topic] = true
			}
		}
	}
	return marked
}

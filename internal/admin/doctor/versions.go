package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const seeBrokers = "See Brokers in docs/deployment.md."

// checkVersions says what the brokers' API versions rule out or weaken.
func (e *exam) checkVersions(offers map[string]kafkaio.Offer) {
	all := slices.Collect(maps.Values(offers))
	e.pass("api-versions", "each broker that answered offers what the bridge needs")
	if slices.ContainsFunc(all, func(o kafkaio.Offer) bool { return !o.HasEpochs() }) {
		e.warn("leader-epochs", "Keep unclean.leader.election.enable off. "+seeBrokers,
			"a broker gives no leader epochs (Metadata 7 and OffsetForLeaderEpoch 3), so a truncated log shows only by its length and timestamps")
	}
	if slices.ContainsFunc(all, func(o kafkaio.Offer) bool { return !o.Has(kmsg.InitProducerID, 0) }) {
		e.warn("idempotence", "Have consumers drop duplicates. "+seeBrokers, "a broker does not offer InitProducerID, so a lost acknowledgement can repeat a delivery")
	}
	if slices.ContainsFunc(all, func(o kafkaio.Offer) bool { return !o.Has(kmsg.Metadata, 8) || !o.Has(kmsg.DescribeGroups, 3) }) {
		e.skip("permissions", "a broker does not say what this user may do (Metadata 8 and DescribeGroups 3), so a missing ACL may pass unseen below")
	}
}

// checkTopicIDs warns of request topics that the bridge knows by name alone.
func (e *exam) checkTopicIDs(ctx context.Context) {
	const check = "topic-ids"
	names := slices.Concat(e.settings.RequestTopics, e.settings.ETF1Topics)
	// Other checks report a server that fails.
	topics, _ := e.kafka.Topics(ctx, names...)
	statuses, _ := e.store.Status(ctx)
	for _, name := range names {
		topic, found := topics[name]
		why := "was first read without a topic id"
		if topic.ID == (kafkaio.TopicID{}) {
			why = "has no topic id that can be fetched by (Metadata 10 and Fetch 13)"
		} else if tag, _ := shard.TagInUse(statuses, entry.TagsOf(name, topic.ID)); tag != entry.TagOfName(name) {
			continue
		}
		if found && topic.Err == nil {
			e.warn(check, "Move to a topic of a new name rather than delete this one and create it again. "+seeBrokers,
				"%s %s, so the bridge knows it by name: a recreated topic shows only by its length and timestamps, and its first requests could be missed", name, why)
		}
	}
}

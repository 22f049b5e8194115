package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	ownNamespace = "A separate deployment needs a BRIDGE_NAMESPACE of its own."
	toMoveKafka  = "To move the deployment to this cluster, stop all its instances and run `bridge adopt` with these settings. " + ownNamespace
	toMoveGroup  = "To rename the group, stop all its instances first. " + ownNamespace
)

// checkNamespace returns nil if the namespace is this deployment's, or may become so.
func (c *check) checkNamespace(ctx context.Context, r record, mine Owner) error {
	switch {
	case r.owner == nil:
		return c.checkUnrecorded(ctx, r, mine)
	case r.owner.sameDeployment(mine):
		return nil
	}

	variable, advice := "BRIDGE_GROUP", toMoveGroup
	sides := fmt.Sprintf("%s belongs to the group %q, and this instance has the group %q", placeOf(c.settings), r.owner.Group, mine.Group)
	if !r.owner.sameKafka(mine) {
		variable, advice, sides = "BRIDGE_KAFKA_BROKERS", toMoveKafka, otherKafka(c.settings, *r.owner, mine)
	}
	for _, p := range r.running {
		// One that has only just come may have taken a flushed namespace, and be about to lose it.
		if r.advanced(p.ID, c.began) && p.Seen-p.Started >= silentAfter.Milliseconds() {
			return settings.Invalid(variable, fmt.Sprintf("%s. Running there: %s. %s", sides, names(r.running), advice))
		}
	}
	if len(r.running) > 0 {
		return waitForOthers("%s; seen there a moment ago: %s", sides, names(r.running))
	}
	if r.owner.sameKafka(mine) {
		return c.checkFormerGroup(ctx, r.owner.Group, sides)
	}
	held, err := readContents(ctx, c.store)
	if err != nil {
		return waitForRedis(err)
	}
	return refuseIfPending(held, sides)
}

func otherKafka(s settings.Settings, owner, mine Owner) string {
	text := fmt.Sprintf("%s belongs to %s, and these settings lead to %s", placeOf(s), owner.Kafka(), mine.Kafka())
	if owner.Cluster == mine.Cluster {
		text += ", which has the same id but none of its topics"
	}
	return text
}

func refuseIfPending(held contents, sides string) error {
	if held.pending == 0 {
		return nil
	}
	return settings.Invalid("BRIDGE_KAFKA_BROKERS", fmt.Sprintf("%s. Pending there: %d. %s", sides, held.pending, toMoveKafka))
}

// checkFormerGroup finds the instances that have no presence only because they are cut off from Redis.
func (c *check) checkFormerGroup(ctx context.Context, name, sides string) error {
	g, err := describeGroup(ctx, c.kafka, name)
	if errors.Is(err, kafka.GroupAuthorizationFailed) {
		return nil // the presences are all there is to go by
	}
	if err != nil {
		return waitForKafka(err)
	}
	g.members = slices.DeleteFunc(g.members, func(m Member) bool { return m.Namespace != c.settings.Namespace })
	if g.empty() {
		return nil
	}
	if err := c.formerGroup.observe(ctx, c.kafka, g); err != nil {
		return waitForKafka(err)
	}
	if len(g.members) > 0 && c.formerGroup.alive() {
		return settings.Invalid("BRIDGE_GROUP", fmt.Sprintf("%s. The group %q still has %s. %s", sides, name, g.members[0], toMoveGroup))
	}
	return waitForOthers("%s; the group %q still has members", sides, name)
}

// checkUnrecorded judges a namespace by its shards. It is new, or was just flushed, or was filled
// by a release that records no identity.
func (c *check) checkUnrecorded(ctx context.Context, r record, mine Owner) error {
	held, err := readContents(ctx, c.store)
	if err != nil {
		return waitForRedis(err)
	}
	if len(held.tags) == 0 {
		return nil
	}
	variable, advice, sides := "BRIDGE_KAFKA_BROKERS", toMoveKafka, otherTopics(c.settings, mine)
	busy := r.recent(held.frontier)
	if held.filledFrom(mine) {
		g, err := describeGroup(ctx, c.kafka, mine.Group)
		if err != nil {
			return waitForKafka(err)
		}
		if !g.empty() {
			c.began = r // work until now may be this group's, even if it is about to empty
			return nil
		}
		// This is also an upgrade all at once, during which nothing is delivered.
		busy = busy && r.Now-held.frontier < stillFor.Milliseconds()
		variable, advice = "BRIDGE_GROUP", toMoveGroup
		sides = fmt.Sprintf("%s is in use by another group than %q, which has no members", placeOf(c.settings), mine.Group)
	}
	// After a flush, the instances that move the frontier record themselves well within this time.
	switch {
	case busy && held.frontier-c.began.Now > silentAfter.Milliseconds():
		return settings.Invalid(variable, fmt.Sprintf("%s. Instances that do not name themselves are running there. %s", sides, advice))
	case busy:
		return waitForOthers("%s was in use a moment ago", placeOf(c.settings))
	case held.filledFrom(mine):
		return nil
	}
	return refuseIfPending(held, sides)
}

func otherTopics(s settings.Settings, mine Owner) string {
	return fmt.Sprintf("%s was filled from other request topics than %q of %s", placeOf(s), requestTopics(s), mine.Kafka())
}

package identity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	// leastWork is the least that a group must work unseen, whatever the session timeout. After an
	// outage, a member's commits may resume a little before its presence does.
	leastWork = 5 * time.Second

	toMoveRedis = "To move the deployment there, stop all its instances first. " +
		"A separate deployment needs a BRIDGE_GROUP of its own."
)

// checkGroup returns nil if this instance may join: the group is empty, or works in this namespace.
func (c *check) checkGroup(ctx context.Context, r record) error {
	g, err := describeGroup(ctx, c.kafka, c.settings.Group)
	if err != nil {
		return waitForKafka(err)
	}
	if g.rebalancing {
		c.ownGroup = groupWatch{}
	}
	if err := c.besideEarlier(ctx, g, r); err != nil {
		return err
	}
	if g.rebalancing {
		return waitForOthers("the group %q is rebalancing", g.name)
	}
	g.members = slices.DeleteFunc(g.members, func(m Member) bool { return m.ID == c.id })
	if len(g.members) == 0 || slices.ContainsFunc(g.members, func(m Member) bool { return c.sawAdvance(m) || c.hopeful && c.likelyHere(m, r) }) {
		return nil
	}

	if err := c.ownGroup.observe(ctx, c.kafka, g); err != nil {
		return waitForKafka(err)
	}
	eldest := g.members[0]
	sides := fmt.Sprintf("the group %q has %s, and this instance uses %s", g.name, eldest, placeOf(c.settings))
	switch {
	case eldest.Namespace != c.settings.Namespace && c.ownGroup.alive():
		return settings.Invalid("BRIDGE_NAMESPACE", sides+". "+toMoveRedis)
	case c.ownGroup.worked >= max(c.settings.SessionTimeout, leastWork):
		return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf(
			"%s. The group has been working for %s with no sign of it here, so that is another Redis. %s", sides, c.ownGroup.worked, toMoveRedis))
	}
	return waitForOthers("%s, where there is no sign of the other. It may be dead, cut off from Redis, or on another Redis", sides)
}

// likelyHere makes it worth joining before there is proof, which Confirm still needs. The successor
// of a dead member would otherwise wait for the group to empty, and then for the broker's
// group.initial.rebalance.delay.ms as well.
func (c *check) likelyHere(m Member, r record) bool {
	_, present := r.Instances[m.ID]
	return present && m.Redis == c.settings.Redis.String()
}

package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// Member is what an instance says of itself to the group, in the field "instance" of its
// subscription. It is a released format; see the package's doc.
type Member struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Redis     string `json:"redis"` // without credentials
	// SessionTimeout, in milliseconds, is how long the group keeps it if it dies.
	SessionTimeout int64 `json:"session_timeout"`
	// Since is when it first worked in the group, by its Redis's clock, or 0 if it has yet to.
	Since int64 `json:"since,omitempty"`

	host string
}

func (m Member) String() string {
	return fmt.Sprintf("instance %s at %s, which uses %s", m.ID, m.host, place(m.Namespace, m.Redis))
}

// bySeniority gives every member the same order. Those that have worked come first whatever their
// clocks say, since two that must be kept apart do not share a clock.
func bySeniority(a, b Member) int {
	if (a.Since == 0) != (b.Since == 0) {
		return cmp.Compare(b.Since, a.Since)
	}
	return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.ID, b.ID))
}

// group is a consumer group at one moment.
type group struct {
	name string
	// rebalancing means that it has members, and that Kafka does not say who they are.
	rebalancing bool
	members     []Member // from the most senior
	// anonymous counts the members that name no instance: those of a release that records no
	// identity, or programs that are not bridges.
	anonymous int
	// earlier counts the bridges with an earlier format, and hidden the members whose subscriptions
	// the broker does not show.
	earlier, hidden int
}

func describeGroup(ctx context.Context, client *kafkaio.Client, name string) (group, error) {
	described, err := client.DescribeGroup(ctx, name)
	return groupOf(name, described), err
}

func groupOf(name string, described kafkaio.Group) group {
	g := group{name: name, rebalancing: described.Rebalancing}
	if g.rebalancing {
		return g
	}
	for _, each := range described.Members {
		var subscription struct {
			Format   int    `json:"format"`
			Instance Member `json:"instance"`
		}
		err := json.Unmarshal(each.UserData, &subscription)
		if each.Hidden {
			g.hidden++
		} else if err == nil && subscription.Format > 0 && subscription.Format < entry.Format {
			g.earlier++
		}
		if err != nil || subscription.Instance.ID == "" {
			g.anonymous++
			continue
		}
		subscription.Instance.host = each.Host
		g.members = append(g.members, subscription.Instance)
	}
	slices.SortFunc(g.members, bySeniority)
	return g
}

func (g group) empty() bool { return !g.rebalancing && len(g.members)+g.anonymous == 0 }

// elders are the members of which the given one must have seen any one in its Redis. One is
// enough among those that have worked, since they have checked each other, and one of them may
// be cut off from Redis. Newcomers cannot vouch for each other, so they all go by the first.
func (g group) elders(id string) (elders []Member, found bool) {
	place := slices.IndexFunc(g.members, func(m Member) bool { return m.ID == id })
	for n, m := range g.members[:max(place, 0)] {
		if n == 0 || m.Since != 0 {
			elders = append(elders, m)
		}
	}
	return elders, place >= 0
}

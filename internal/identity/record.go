package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
)

const (
	// longestInterval is the longest that any release leaves between two renewals.
	longestInterval = 500 * time.Millisecond
	// silentAfter is how old a presence is when its instance no longer counts as running.
	silentAfter = 3 * time.Second
)

// presence is a running instance. It is a released format; see the package's doc.
type presence struct {
	ID   string `json:"-"`
	Seen int64  `json:"-"`
	Host string `json:"host"`
	// Started is when it entered the namespace, by Redis's clock.
	Started int64 `json:"started"`
	// Settings are those in which instances should agree, by variable.
	Settings map[string]string `json:"settings"`
	// StandingBy means that it waits for an earlier release to leave the group.
	StandingBy bool `json:"standing_by,omitempty"`
	// Member is its id in the group, if it has one.
	Member string `json:"member,omitempty"`
	// TakeoverAfter is its setting, and Unheard how long ago its coordinator last answered, in milliseconds.
	TakeoverAfter int64 `json:"takeover_after,omitempty"`
	Unheard       int64 `json:"unheard,omitempty"`
}

func (p presence) String() string { return fmt.Sprintf("%s on %s", p.ID, p.Host) }

func byAge(a, b presence) int {
	return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.ID, b.ID))
}

func names(instances []presence) string {
	var texts []string
	for _, p := range instances {
		texts = append(texts, p.String())
	}
	return strings.Join(texts, ", ")
}

// record is the namespace's deployment hash at one moment.
type record struct {
	delaystore.Deployment
	owner *Owner // nil if there is none
	// instances are all that have a presence, and running those that were seen lately, from the oldest.
	instances, running []presence
}

func parseRecord(d delaystore.Deployment, err error) (record, error) {
	if err != nil {
		return record{}, err
	}
	r := record{Deployment: d}
	if d.Owner != "" {
		if err := json.Unmarshal([]byte(d.Owner), &r.owner); err != nil {
			return record{}, fmt.Errorf("%s is damaged; delete it, and the bridge writes it again: %w", d.Key, err)
		}
	}
	for id, found := range d.Instances {
		p := presence{ID: id, Seen: found.Seen}
		if json.Unmarshal([]byte(found.Details), &p) != nil {
			continue
		}
		if r.instances = append(r.instances, p); r.recent(p.Seen) {
			r.running = append(r.running, p)
		}
	}
	slices.SortFunc(r.running, byAge)
	return r, nil
}

// recent doubts the future too, where a failover to a slower clock leaves the dead.
func (r record) recent(at int64) bool { return millis(r.Now-at).Abs() < silentAfter }

// advanced reports whether an instance has written to this very Redis since the earlier record
// was read. A copy of the data holds its presence too, but there it stands still.
func (r record) advanced(id string, earlier record) bool {
	now, present := r.Instances[id]
	if before, known := earlier.Instances[id]; known {
		return present && now.Seen != before.Seen // a failover may bring a slower clock
	}
	return present && now.Seen > earlier.Now
}

// contents is what the shards say of the namespace.
type contents struct {
	pending int64
	// frontier is the latest of any shard, which moves while a bridge runs.
	frontier int64
	tags     map[entry.TopicTag]bool
}

func readContents(ctx context.Context, store *delaystore.Store) (contents, error) {
	shards, err := store.Status(ctx)
	c := contents{tags: make(map[entry.TopicTag]bool)}
	for _, s := range shards {
		c.pending, c.frontier = c.pending+s.Pending, max(c.frontier, s.Frontier)
		for source := range s.Checkpoints {
			c.tags[source.Topic] = true
		}
		for _, watched := range s.Watched {
			c.tags[watched.Source.Topic] = true
		}
	}
	return c, err
}

// filledFrom reports whether any of the owner's request topics has been read into the shards.
func (c contents) filledFrom(o Owner) bool {
	return slices.ContainsFunc(o.tags, func(tag entry.TopicTag) bool { return c.tags[tag] })
}

package delaystore

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// versionField changes with every write to the copy. No topic has its name.
	versionField = "*version"
	// permitCredit is how far back a limit's unused time may be taken up, so that a late asker loses none.
	permitCredit = 50 * time.Millisecond
)

var (
	policiesScript = loadScript("policies")
	reserveScript  = loadScript("reserve")
)

// policyCopy is Redis's copy of the policies, as it was last read.
type policyCopy struct {
	mu       sync.Mutex
	version  string
	policies shard.Policies
}

// SyncPolicies adds to Redis's copy what it lacks of own, and returns the result. Own is nil if the caller does
// not know all policies, and so is the result if Redis does not either. Without a change, it costs one command.
func (s *Store) SyncPolicies(ctx context.Context, own shard.Policies) (shard.Policies, error) {
	c := &s.policyCopy
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := s.readPolicies(ctx); err != nil {
			return nil, err
		}
		merged, changed := c.policies.Merge(own)
		if len(changed) == 0 && (c.policies != nil || own == nil) {
			return merged, nil
		}
		version := rand.Text()
		args := []any{versionField, c.version, version}
		for target, policy := range changed {
			text, err := json.Marshal(policy)
			if err != nil {
				return nil, err
			}
			args = append(args, target, text)
		}
		if written := s.runOne(ctx, policiesScript, call{lanes: []string{policiesHash}, args: args}); written.err != nil {
			return nil, written.err
		} else if written.reply.bool(0) {
			c.version, c.policies = version, merged
			return merged, nil
		}
	}
}

func (s *Store) readPolicies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c, key := &s.policyCopy, s.keys[0].named(policiesHash)
	switch version, err := s.client.HGet(ctx, key, versionField).Result(); {
	case errors.Is(err, redis.Nil):
		c.version, c.policies = "", nil
	case err != nil:
		return explain(err)
	case version != c.version:
		policies := make(shard.Policies)
		if err := s.scanHash(ctx, key, "", func(target, text string) {
			var policy shard.Policy
			if target != versionField && json.Unmarshal([]byte(text), &policy) == nil {
				policies[target] = policy
			}
		}); err != nil {
			return err
		}
		c.version, c.policies = version, policies
	}
	return nil
}

// Reserve sets the First of each run of permits.
func (s *Store) Reserve(ctx context.Context, wanted []*shard.Permits) error {
	if len(wanted) == 0 {
		return nil
	}
	args := []any{permitCredit.Microseconds(), shard.PolicyDelay.Microseconds()}
	for _, p := range wanted {
		args = append(args, p.Target, p.RateAt, int64(p.Count)*p.Spacing())
	}
	c := s.runOne(ctx, reserveScript, call{lanes: []string{ratesHash}, args: args})
	for i, p := range wanted {
		p.First = c.reply.int(i)
	}
	return c.err
}

package delaystore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
)

const (
	// deploymentFormat is that of the deployment hash alone.
	deploymentFormat = "1"
	presencePrefix   = "i:"
	// presenceLife is longer than a group keeps a dead member, whose successor looks for its presence.
	presenceLife = 5 * time.Minute
)

var (
	deploymentScript = loadWholeScript("deployment")
	announceScript   = loadWholeScript("announce")
	withdrawScript   = loadWholeScript("withdraw")
)

// loadWholeScript is for a script that works on no shard, and so has no prelude.
func loadWholeScript(name string) *redis.Script {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return redis.NewScript(strings.ReplaceAll(string(text), "\r", ""))
}

// Deployment is who owns the namespace and which instances run in it. Package identity gives
// the texts their meaning.
type Deployment struct {
	Key       string              // of the hash
	Now       int64               // Unix milliseconds
	Owner     string              // empty if there is none
	Instances map[string]Presence // by id
}

// Presence is an instance's sign of life.
type Presence struct {
	Seen    int64 // by the clock of Deployment.Now
	Details string
}

// Announcement is a compare-and-set of the owner, with one instance's presence.
type Announcement struct {
	Expected, Owner string
	// Evict removes the presences that were written under the expected owner.
	Evict bool
	// Instance is empty to set the owner alone.
	Instance, Details string
}

// Deployment reads the namespace's record.
func (s *Store) Deployment(ctx context.Context) (Deployment, error) {
	return s.runOnDeployment(ctx, deploymentScript)
}

// Announce returns the record as it is afterwards. If that has another owner, nothing was changed.
func (s *Store) Announce(ctx context.Context, a Announcement) (Deployment, error) {
	field := ""
	if a.Instance != "" {
		field = presencePrefix + a.Instance
	}
	return s.runOnDeployment(ctx, announceScript, deploymentFormat, a.Expected, a.Owner, a.Evict, presenceLife.Milliseconds(), field, a.Details)
}

// Withdraw removes an instance's presence.
func (s *Store) Withdraw(ctx context.Context, instance string) error {
	if err := withdrawScript.Run(ctx, s.client, []string{s.deploymentKey}, deploymentFormat, presencePrefix+instance).Err(); err != nil {
		return explain(err)
	}
	return nil
}

func (s *Store) runOnDeployment(ctx context.Context, script *redis.Script, args ...any) (Deployment, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	values, err := script.Run(ctx, s.client, []string{s.deploymentKey}, args...).Slice()
	if err != nil {
		if _, answered := errors.AsType[redis.Error](err); !answered {
			s.doubtTopology(ctx)
		}
		return Deployment{}, explain(err)
	}

	fields := reply(values).list(1).pairs()
	if format, found := fields["format"]; found && format != deploymentFormat {
		return Deployment{}, fmt.Errorf("%s has format %q and this release reads format %s: %w", s.deploymentKey, format, deploymentFormat, entry.ErrNewerFormat)
	}
	d := Deployment{Key: s.deploymentKey, Now: reply(values).int(0), Owner: fields["owner"], Instances: make(map[string]Presence)}
	for name, value := range fields {
		id, isPresence := strings.CutPrefix(name, presencePrefix)
		digits, details, _ := strings.Cut(value, " ")
		if seen, err := strconv.ParseInt(digits, 10, 64); isPresence && err == nil {
			d.Instances[id] = Presence{Seen: seen, Details: details}
		}
	}
	return d, nil
}

package delaystore

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// callTimeout bounds a round trip together with the client's own retries.
const callTimeout = 10 * time.Second

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	writeScript    = loadScript("write", "counts", "checkpoints", "frontier", "lanes", "routes", "labels", "versions", "changes", "windows", "notes")
	tickScript     = loadScript("tick", "counts", "checkpoints", "frontier")
	claimScript    = loadScript("claim", "counts", "frontier")
	readScript     = loadScript("read", "lease", "counts")
	transferScript = loadScript("transfer", "lease", "counts", "lanes", "aside")
	expireScript   = loadScript("expire", "lease", "counts", "lanes", "routes", "aside")
	releaseScript  = loadScript("release", "lease")
	disownScript   = loadScript("disown", "counts")
	finishScript   = loadScript("finish", "lease", "counts", "lanes", "routes", "labels", "finished", "loops")
	upgradeScript  = loadScript("upgrade", "counts", "lanes", "routes")
	statusScript   = loadScript("status")
)

// loadScript inserts the prelude and other shared parts after the script's
// first line, which has to stay first because it holds the flags.
func loadScript(name string, parts ...string) *redis.Script {
	read := func(name string) string {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		return strings.ReplaceAll(string(text), "\r", "")
	}
	flags, body, _ := strings.Cut(read(name), "\n")
	constants := fmt.Sprintf("local TIMELY, FINISHED_MARGIN, NOTE_WAIT = %d, %d, %d\n", shard.Timely.Milliseconds(), shard.FinishedMargin.Milliseconds(), entry.NoteWait)
	source := flags + "\n" + constants + read("prelude")
	for _, part := range parts {
		source += read(part)
	}
	return redis.NewScript(source + body)
}

// call is one run of a script on one shard. The client repeats a call whose
// reply was lost, so every script is safe to run twice.
type call struct {
	shard int
	lanes []string // whose keys to declare
	args  []any

	reply          reply
	err            error
	sent, received int64
}

// run makes the calls in one round trip, in order.
func (s *Store) run(ctx context.Context, script *redis.Script, calls []call) {
	if len(calls) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	commands := make([]*redis.Cmd, len(calls))
	sent := s.clock.elapsed()
	// A restart or a failover empties the script cache, and a pipeline does not recover by itself.
	for _, send := range []func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd{script.EvalSha, script.Eval} {
		pipe := s.client.Pipeline()
		for i, c := range calls {
			if commands[i] == nil || isNoScript(commands[i].Err()) {
				commands[i] = send(ctx, pipe, s.keys[c.shard].with(c.lanes), c.args...)
			}
		}
		if _, err := pipe.Exec(ctx); err == nil {
			break
		} else if _, answered := errors.AsType[redis.Error](err); !answered {
			s.doubtTopology(ctx)
			for _, command := range commands {
				if command.Err() == nil && command.Val() == nil {
					command.SetErr(err)
				}
			}
		}
	}
	received := s.clock.elapsed()

	for i := range calls {
		c := &calls[i]
		c.sent, c.received = sent, received
		if c.reply, c.err = commands[i].Slice(); c.err != nil {
			c.err = explain(backoff.Settle(ctx, c.err))
		}
	}
}

// runOne makes one call. Reads for operators go one at a time, since Redis
// would run a pipeline of them without a pause for deliveries.
func (s *Store) runOne(ctx context.Context, script *redis.Script, c call) call {
	calls := []call{c}
	s.run(ctx, script, calls)
	return calls[0]
}

// runDeclaring is run for a script that may ask for more lanes. It calls such a
// script again with them, and then any that declined for having come after it.
func (s *Store) runDeclaring(ctx context.Context, script *redis.Script, calls []call) {
	const undeclared = -1
	s.run(ctx, script, calls)
	for {
		var again []call
		var indexes []int
		var asked [entry.Shards]bool
		for i, c := range calls {
			if c.reply.int(0) == undeclared {
				asked[c.shard], c.lanes = true, slices.Concat(c.lanes, c.reply.list(1).texts())
			}
			if asked[c.shard] && c.err == nil && !c.reply.bool(0) {
				again, indexes = append(again, c), append(indexes, i)
			}
		}
		if len(again) == 0 {
			return
		}
		s.run(ctx, script, again)
		for n, i := range indexes {
			calls[i] = again[n]
		}
	}
}

func isNoScript(err error) bool {
	return err != nil && (errors.Is(err, redis.ErrNoScript) || redis.HasErrorPrefix(err, "NOSCRIPT"))
}

// doubtTopology makes up for the Cluster client, which keeps a hung node for a minute.
func (s *Store) doubtTopology(ctx context.Context) {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
}

func explain(err error) error {
	if _, after, found := strings.Cut(err.Error(), "DELAYBRIDGE_FORMAT "); found {
		version, _, _ := strings.Cut(strings.Join(strings.Fields(after), " "), " ")
		return fmt.Errorf("the data in Redis has format %q and this release reads format %d: %w", version, entry.Format, entry.ErrNewerFormat)
	}
	if strings.Contains(err.Error(), "DELAYBRIDGE_OUTDATED") {
		return shard.ErrOutdated
	}
	if strings.Contains(err.Error(), "DELAYBRIDGE_REBUILDING") {
		return shard.ErrRebuilding
	}
	if redis.IsOOMError(err) {
		return shard.ErrFull
	}
	return fmt.Errorf("redis: %w", err)
}

// observe feeds the clock from the microseconds at position i of a reply.
func (s *Store) observe(c *call, i int) (millis int64) {
	s.clock.observe(c.shard, c.reply.int(i), c.sent, c.received)
	return c.reply.int(i) / 1000
}

// reply is an array from a script. A missing or null element reads as zero.
type reply []any

func element[T any](r reply, i int) (value T) {
	if i < len(r) {
		value, _ = r[i].(T)
	}
	return value
}

func (r reply) int(i int) int64   { return element[int64](r, i) }
func (r reply) bool(i int) bool   { return r.int(i) == 1 }
func (r reply) text(i int) string { return element[string](r, i) }
func (r reply) list(i int) reply  { return element[[]any](r, i) }

func (r reply) texts() []string {
	texts := make([]string, len(r))
	for i := range r {
		texts[i] = r.text(i)
	}
	return texts
}

// pairs reads a flat list of names and values.
func (r reply) pairs() map[string]string {
	values := make(map[string]string, len(r)/2)
	for i := 0; i < len(r); i += 2 {
		values[r.text(i)] = r.text(i + 1)
	}
	return values
}

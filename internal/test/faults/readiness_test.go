package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func (r *rig) awaitNotReady(bridge *kit.Process, cause string) {
	r.t.Helper()
	kit.Retry(r.t, "/readyz to say "+cause, func(context.Context) error {
		_, body, err := bridge.Get("/readyz")
		if !strings.Contains(body, cause) {
			return errors.Join(errors.New(body), err)
		}
		return nil
	})
}

func TestReadinessNamesWhatIntakeWaitsFor(t *testing.T) {
	t.Parallel()
	redis := kit.StartRedis(t, kit.RedisOptions{})
	r := newRig(t, kit.WithRedis(redis.URL()), kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1h"}))
	proxy, throughProxy := r.kafkaProxy()

	proxy.HoldReplies(kmsg.Fetch)
	bridge := r.Spawn(throughProxy)
	r.awaitNotReady(bridge, "intake: no request partition has been read yet")
	proxy.Heal()
	bridge.AwaitReady()

	redis.Stop()
	r.awaitNotReady(bridge, "intake: waiting for Redis: redis: ")
}

func TestReadinessDoesNotBlameRedisForALongBatch(t *testing.T) {
	t.Parallel()
	redis := kit.StartRedis(t, kit.RedisOptions{})
	link := kit.NewProxy(t, redis.Addr)
	r := newRig(t, kit.WithRedis("redis://"+link.Addr))
	bridge := r.start()

	// Redis answers every call, and the batch takes seconds to cross the link.
	link.Delay(500 * time.Millisecond)
	incompressible := make([]byte, 900_000)
	_, _ = rand.Read(incompressible)
	r.Produce(r.Request(string(incompressible), "delay-for", "1h"))
	r.awaitNotReady(bridge, "intake: storing a backlog of requests")
	link.Heal()
	bridge.AwaitReady()
	awaitPending(bridge, 1)
}

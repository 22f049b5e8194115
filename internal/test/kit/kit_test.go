package kit_test

import (
	"context"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// A fault test proves nothing if its fault is not injected, so the faults have tests of their own.

func TestKafkaProxyHoldsTheAcknowledgementOfAWrittenRecord(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	proxy.HoldReplies(kmsg.Produce)
	acknowledged := make(chan error, 1)
	env.NewClient(kgo.SeedBrokers(proxy.Brokers())).Produce(t.Context(), &kgo.Record{Topic: env.Target, Value: []byte("held")},
		func(_ *kgo.Record, err error) { acknowledged <- err })

	proxy.AwaitHeldReply(kmsg.Produce)
	if got := kit.Values(env.Collect(env.Target).All()); !slices.Equal(got, []string{"held"}) {
		t.Fatalf("the topic holds %q", got)
	}
	if len(acknowledged) > 0 {
		t.Fatal("the acknowledgement went round the proxy")
	}
	proxy.Heal()
	if err := <-acknowledged; err != nil {
		t.Fatal(err)
	}
}

func TestProxyLosesRepliesAndRefusesConnections(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := kit.StartRedis(t, kit.RedisOptions{})
	proxy := kit.NewProxy(t, server.Addr)
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr, MaxRetries: -1, DialerRetries: 1, ReadTimeout: kit.Patience})
	defer client.Close()
	if err := client.Ping(ctx).Err(); err != nil {
		t.Fatal(err)
	}

	proxy.HangReplies()
	reply := make(chan error, 1)
	go func() { reply <- client.Set(ctx, "key", "set", 0).Err() }()
	kit.Eventually(t, "the write", func() bool { return server.Client.Get(ctx, "key").Val() == "set" })
	proxy.Refuse()
	if <-reply == nil {
		t.Error("the reply arrived")
	}
	if client.Ping(ctx).Err() == nil {
		t.Error("a new connection was served")
	}
	proxy.Heal()
	kit.Retry(t, "the proxy to heal", func(ctx context.Context) error { return client.Ping(ctx).Err() })
}

func TestRedisGoesBackToASnapshotAndRestartsEmpty(t *testing.T) {
	t.Parallel()
	server := kit.StartRedis(t, kit.RedisOptions{})
	server.Do("set", "key", "old")
	snapshot := server.Snapshot()
	server.Do("set", "key", "new")

	server.Restore(snapshot)
	if got := server.Do("get", "key").Val(); got != "old" {
		t.Errorf("got %q after the restore", got)
	}
	server.Restart()
	if got := server.Do("dbsize").Val(); got != int64(0) {
		t.Errorf("got %v keys after the restart", got)
	}
}

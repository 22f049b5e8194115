package embedded_test

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
)

func startRedis(t *testing.T) *redis.Client {
	t.Helper()
	server, err := embedded.StartRedis("localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), Protocol: 2})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestScriptsMayStartWithAShebang(t *testing.T) {
	ctx, client := t.Context(), startRedis(t)
	script := redis.NewScript("#!lua flags=allow-oom\nreturn redis.call('INCRBY', KEYS[1], ARGV[1])")
	keys := []string{"count"}
	expect := func(how string, reply *redis.Cmd, want int) {
		t.Helper()
		if got, err := reply.Int(); err != nil || got != want {
			t.Fatalf("%s: got %d, %v; want %d", how, got, err, want)
		}
	}

	expect("EVAL", script.Eval(ctx, client, keys, 1), 1)
	expect("EVALSHA after EVAL", script.EvalSha(ctx, client, keys, 1), 2)

	client.ScriptFlush(ctx)
	if err := script.EvalSha(ctx, client, keys, 1).Err(); !redis.HasErrorPrefix(err, "NOSCRIPT") {
		t.Fatalf("EVALSHA after SCRIPT FLUSH: got %v, want NOSCRIPT", err)
	}

	wantHash := script.Hash()
	if hash, err := script.Load(ctx, client).Result(); err != nil || hash != wantHash {
		t.Fatalf("SCRIPT LOAD: got %q, %v; want %q", hash, err, wantHash)
	}
	if exists := client.ScriptExists(ctx, wantHash, "0123").Val(); !slices.Equal(exists, []bool{true, false}) {
		t.Fatalf("SCRIPT EXISTS: got %v", exists)
	}
	expect("EVALSHA after SCRIPT LOAD", script.EvalSha(ctx, client, keys, 1), 3)
}

func TestAScriptIsAtomicAndItsFailureIsItsOwn(t *testing.T) {
	ctx, client := t.Context(), startRedis(t)
	var others sync.WaitGroup
	others.Go(func() {
		for range 500 {
			client.Incr(ctx, "count")
		}
	})
	const script = `local first = redis.call('INCR', KEYS[1])
		for _ = 1, 20 do redis.call('TIME') end
		return {redis.call('INCR', KEYS[1]) - first, redis.call('HMGET', 'none', 'field'), true, 'end', nil, 'unseen'}`
	for range 100 {
		if err := client.Eval(ctx, "redis.call('HGET', KEYS[1])", []string{"count"}).Err(); err == nil {
			t.Fatal("a command that lacks an argument has passed")
		}
		if got, err := client.Eval(ctx, script, []string{"count"}).Result(); err != nil || fmt.Sprint(got) != "[1 [<nil>] 1 end]" {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	others.Wait()
}

func TestRedisTellsTheRealTime(t *testing.T) {
	client := startRedis(t)
	before := time.Now().Truncate(time.Microsecond)
	got, err := client.Time(t.Context()).Result()
	if after := time.Now(); err != nil || got.Before(before) || got.After(after) {
		t.Fatalf("got %v, %v; want a time from %v to %v", got, err, before, after)
	}
}

func TestServersListenOnLoopbackOnly(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0", "kafka.invalid:0"} {
		if _, err := embedded.StartKafka(addr); !errors.Is(err, embedded.ErrNotLoopback) {
			t.Errorf("Kafka on %q: got %v, want ErrNotLoopback", addr, err)
		}
		if _, err := embedded.StartRedis(addr); !errors.Is(err, embedded.ErrNotLoopback) {
			t.Errorf("Redis on %q: got %v, want ErrNotLoopback", addr, err)
		}
	}
}

func TestATakenPortIsReportedAsSuch(t *testing.T) {
	kafka, err := embedded.StartKafka("localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	if _, err := embedded.StartKafka(kafka.Addr()); !errors.Is(err, embedded.ErrPortTaken) {
		t.Errorf("Kafka: got %v, want ErrPortTaken", err)
	}
	if _, err := embedded.StartRedis(kafka.Addr()); !errors.Is(err, embedded.ErrPortTaken) {
		t.Errorf("Redis: got %v, want ErrPortTaken", err)
	}
}

func TestKafkaOnLocalhostAnswersOnIPv6Too(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	probe.Close()
	kafka, err := embedded.StartKafka("localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	_, port, _ := net.SplitHostPort(kafka.Addr())
	conn, err := net.Dial("tcp", net.JoinHostPort("::1", port))
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

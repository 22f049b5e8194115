package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

type findings []Finding

func examine(t *testing.T, env *kit.Env, overrides ...kit.Vars) findings {
	s := env.Settings(overrides...)
	store, kafka := delaystore.New(s), kafkaio.NewClient(kafkaio.Config{Brokers: s.KafkaBrokers, SASL: s.KafkaSASL})
	defer store.Close()
	defer kafka.Close()
	return Examine(t.Context(), s, store, kafka, false)
}

// expect looks for a finding whose detail or fix holds the text.
func (fs findings) expect(t *testing.T, level Level, check, text string) {
	t.Helper()
	if !slices.ContainsFunc(fs, func(f Finding) bool {
		return f.Level == level && f.Check == check && strings.Contains(f.Detail+" "+f.Fix, text)
	}) {
		t.Errorf("no %s of %s says %q in %+v", level, check, text, fs)
	}
}

func TestAHealthyDeploymentHasNothingToFix(t *testing.T) {
	t.Parallel()
	redis := kit.StartRedis(t, kit.RedisOptions{Config: []string{"appendonly yes", "maxmemory 100mb"}})
	env := kit.New(t, kit.WithRedis(redis.URL()))
	inprocess.Start(env).AwaitLog("the state topic is on") // until then, no snapshot is missed
	env.Produce(env.Request("", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	kit.Eventually(t, "no warning or failure", func() bool {
		return !slices.ContainsFunc(examine(t, env), func(f Finding) bool { return f.Fix != "" })
	})
	examine(t, env).expect(t, OK, "snapshots", "every shard")
}

func TestTheDoctorFindsBadSettingsAndChangesNothing(t *testing.T) {
	t.Parallel()
	redis := kit.StartRedis(t, kit.RedisOptions{Config: []string{"maxmemory 100mb", "maxmemory-policy allkeys-lru"}})
	env := kit.New(t, kit.WithRedis(redis.URL()), kit.WithoutTopics())
	env.CreateTopic(env.Requests, 1, kit.TopicConfig{"cleanup.policy": "compact", "retention.bytes": "1000000"})
	found := examine(t, env)
	found.expect(t, Failure, "compaction", "cleanup.policy=delete")
	found.expect(t, Warning, "timestamps", "LogAppendTime")
	found.expect(t, Warning, "retention", "by size")
	found.expect(t, Warning, "dead-letter-topic", "does not exist")
	found.expect(t, Failure, "eviction", "allkeys-lru")
	found.expect(t, Warning, "persistence", "appendonly yes")
	found.expect(t, Warning, "store", "no bridge has used")

	groups, err := env.Admin.ListGroups(t.Context())
	if _, joined := groups[env.Name]; err != nil || joined || env.HasTopic(env.DeadLetters) || env.EndOffsets(env.Requests)[0] > 0 || redis.Info("rdb_changes_since_last_save") != "0" {
		t.Errorf("something was changed (%v); the groups are %v", err, slices.Collect(maps.Keys(groups)))
	}
}

func TestACompactedDeadLetterTopicFails(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	env.CreateTopic(env.DeadLetters, 1, kit.TopicConfig{"cleanup.policy": "compact"})
	examine(t, env).expect(t, Failure, "compaction", env.DeadLetters+" is compacted")
}

func TestPendingMessagesThatKafkaCannotTake(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	env.Produce(env.Request("", "delay-for", "2d", "delay-target", env.Topic("missing")))
	env.AwaitCommitted()
	examine(t, env).expect(t, Failure, "target", "does not exist")
}

func TestServersThatCannotBeReached(t *testing.T) {
	t.Parallel()
	found := examine(t, kit.New(t, kit.WithoutTopics()),
		kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t), "BRIDGE_REDIS_URL": "redis://:s3cret@" + kit.FreeAddr(t)})
	found.expect(t, Failure, "kafka", "BRIDGE_KAFKA_BROKERS")
	found.expect(t, Failure, "redis", "BRIDGE_REDIS_URL")
	if slices.ContainsFunc(found, func(f Finding) bool { return strings.Contains(f.Detail, "s3cret") }) {
		t.Errorf("the password is in %+v", found)
	}
}

func TestMissingRedisPermissionsAreNamed(t *testing.T) {
	t.Parallel()
	redis := kit.StartRedis(t, kit.RedisOptions{Config: []string{"user bridge on >pw ~* +@all -zadd -hdel", "user keyless on >pw ~other:* +@all"}})
	env := kit.New(t, kit.WithRedis(redis.URL()), kit.WithoutTopics())
	examine(t, env, kit.Vars{"BRIDGE_REDIS_USERNAME": "bridge", "BRIDGE_REDIS_PASSWORD": "pw"}).expect(t, Failure, "redis-permissions", "+hdel +zadd")
	examine(t, env, kit.Vars{"BRIDGE_REDIS_USERNAME": "keyless", "BRIDGE_REDIS_PASSWORD": "pw"}).expect(t, Failure, "redis-permissions", "~"+env.Name+":*")
}

// The shared broker has no authorizer, so this one runs on kfake.
func TestMissingKafkaPermissionsAreNamed(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	read := func(topic string) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, env.Requests, env.DeadLetters), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "bridge", "pw", read(env.Requests), read(env.DeadLetters)))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	found := examine(t, env, kit.Vars{
		"BRIDGE_KAFKA_BROKERS": cluster.ListenAddrs()[0], "BRIDGE_KAFKA_SASL_MECHANISM": "plain",
		"BRIDGE_KAFKA_SASL_USERNAME": "bridge", "BRIDGE_KAFKA_SASL_PASSWORD": "pw",
	})
	found.expect(t, OK, "request-topic", "may be read")
	found.expect(t, Warning, "request-topic", "WRITE on the topic")
	found.expect(t, Warning, "request-topic", "DESCRIBE_CONFIGS on the topic")
	found.expect(t, Failure, "dead-letter-topic", "WRITE on the topic")
	found.expect(t, Failure, "group", "READ on the group")
}

func TestABrokersSkewIsReadFromOthersRequests(t *testing.T) {
	kit.RequireRealServers(t, "LogAppendTime")
	t.Parallel()
	env := kit.New(t)
	kafka := kafkaio.NewClient(kafkaio.Config{Brokers: env.Settings().KafkaBrokers})
	defer kafka.Close()
	topic, err := kafka.Topic(t.Context(), env.Requests)
	if err != nil {
		t.Fatal(err)
	}
	if _, measured, err := brokerSkew(t.Context(), kafka, topic, time.Now); measured || err != nil {
		t.Errorf("an idle topic gave a measurement, or %v", err)
	}

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	traffic.Go(func() {
		for backoff.Sleep(ctx, 20*time.Millisecond) {
			env.Client.ProduceSync(ctx, env.Request(""))
		}
	})
	for _, want := range []time.Duration{-time.Hour, 0, time.Hour} {
		var got time.Duration
		kit.Eventually(t, "a measurement", func() (measured bool) {
			got, measured, _ = brokerSkew(ctx, kafka, topic, func() time.Time { return time.Now().Add(-want) })
			return measured
		})
		if got.Round(time.Hour) != want {
			t.Errorf("the broker is %v ahead, want %v", got, want)
		}
	}
}

func TestATargetWithOnlyAPolicyNeedsNoTopic(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env).AwaitLog("the state topic is on")
	s := env.Settings()
	store, kafka := delaystore.New(s), s.NewKafka()
	defer store.Close()
	defer kafka.Close()
	if _, err := admin.New(s, store, kafka).Steer(t.Context(), env.Topic("planned"), admin.Steering{Paused: new(true)}); err != nil {
		t.Fatal(err)
	}
	if found := examine(t, env); slices.ContainsFunc(found, func(f Finding) bool { return f.Check == targetCheck }) {
		t.Errorf("got %+v", found)
	}
}

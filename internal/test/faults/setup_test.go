package faults

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// partitions is how many a request topic has, unless its test says otherwise.
const partitions = 4

// producerTimestamps lets a test date its requests.
var producerTimestamps = kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"})

// sized chooses between the size for `make test` and the one for `make test-faults`.
func sized(quick, full int) int {
	if fullSize {
		return full
	}
	return quick
}

// onlyInFull keeps a heavy test out of `make test`.
func onlyInFull(t *testing.T) {
	if !fullSize {
		t.Skip("it runs in make test-faults")
	}
}

// rig is a test's topics, and the checks that these tests share.
type rig struct {
	*kit.Env
	t *testing.T
}

func newRig(t *testing.T, options ...kit.Option) *rig {
	t.Helper()
	kit.RequireRealServers(t, "a Kafka and a Redis that fail as real ones do")
	return &rig{Env: kit.New(t, append([]kit.Option{kit.WithPartitions(partitions)}, options...)...), t: t}
}

// newRigWithRedis gives the test a Redis of its own, with the given lines of redis.conf.
func newRigWithRedis(t *testing.T, config []string, options ...kit.Option) (*rig, *kit.Redis) {
	t.Helper()
	redis := kit.StartRedis(t, kit.RedisOptions{Config: config})
	return newRig(t, append(options, kit.WithRedis(redis.URL()))...), redis
}

// start runs the real binary and waits until it is ready.
func (r *rig) start(overrides ...kit.Vars) *kit.Process {
	r.t.Helper()
	bridge := r.Spawn(overrides...)
	bridge.AwaitReady()
	return bridge
}

// kafkaProxy returns a proxy to the test's Kafka, and the setting that sends a bridge through it.
func (r *rig) kafkaProxy() (*kit.KafkaProxy, kit.Vars) {
	proxy := kit.NewKafkaProxy(r.t, r.Vars["BRIDGE_KAFKA_BROKERS"])
	return proxy, kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()}
}

// named builds a request whose id is also its value.
func (r *rig) named(id string, headers ...string) *kgo.Record {
	return r.Request(id, append([]string{"delay-id", id}, headers...)...)
}

// family is the names prefix-0, prefix-1 and so on. 64 of them reach nearly every shard.
func family(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + "-" + strconv.Itoa(i)
	}
	return names
}

// spread produces a record for each name, dealing them out from the given partition on.
func (r *rig) spread(names []string, first int, build func(name string) *kgo.Record) {
	r.t.Helper()
	records := make([]*kgo.Record, len(names))
	for i, name := range names {
		records[i] = kit.OnPartition(int32((first+i)%partitions), build(name))
	}
	r.Produce(records...)
}

// schedule spreads a named request for each id.
func (r *rig) schedule(ids []string, headers ...string) {
	r.t.Helper()
	r.spread(ids, 0, func(id string) *kgo.Record { return r.named(id, headers...) })
}

// replace is schedule, with each request on another partition than schedule chose.
func (r *rig) replace(ids []string, headers ...string) {
	r.t.Helper()
	r.spread(ids, 1, func(id string) *kgo.Record { return r.named(id, headers...) })
}

// cancel sends each cancel on another partition than schedule and replace chose.
func (r *rig) cancel(ids []string) {
	r.t.Helper()
	r.spread(ids, 2, r.Cancel)
}

// awaitShared waits until the bridges are in one generation, with the 16 shards dealt among them.
func (r *rig) awaitShared(bridges ...*kit.Process) {
	r.t.Helper()
	for _, bridge := range bridges {
		bridge.AwaitMetric(func(shards float64) bool {
			return int(shards) == 16/len(bridges) || int(shards) == (16+len(bridges)-1)/len(bridges)
		}, "delaybridge_shards_owned")
		bridge.AwaitReady()
	}
}

func awaitPending(bridge *kit.Process, count int) {
	bridge.AwaitMetric(kit.Exactly(float64(count)), "delaybridge_pending")
}

func (r *rig) wantMetric(bridge *kit.Process, want int, name string, labels ...string) {
	r.t.Helper()
	series := bridge.Metrics().Select(name, labels...)
	if got := series.Sum(name); len(series) == 0 || got != float64(want) {
		r.t.Errorf("%s is %v in %d series, want %d", name+fmt.Sprint(labels), got, len(series), want)
	}
}

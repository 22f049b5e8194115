package kit

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
)

// Servers are the Kafka and the Redis that tests share.
type Servers struct {
	KafkaBrokers string // a comma list
	RedisURL     string
	Embedded     bool
}

// SharedServers returns, in order of choice: the servers that TESTKIT_KAFKA_BROKERS and
// TESTKIT_REDIS_URL name, those of `make up`, or embedded ones. The last fails under CI=true.
func SharedServers(t testing.TB) Servers {
	t.Helper()
	servers, err := findServers()
	must(t, err, "find Kafka and Redis")
	return servers
}

// RequireRealServers skips a test that the embedded servers cannot carry. Need completes "it needs".
func RequireRealServers(t testing.TB, need string) {
	t.Helper()
	if SharedServers(t).Embedded {
		Unavailable(t, "it needs "+need+", which the embedded servers lack")
	}
}

var findServers = sync.OnceValues(func() (Servers, error) {
	named := Servers{KafkaBrokers: os.Getenv("TESTKIT_KAFKA_BROKERS"), RedisURL: os.Getenv("TESTKIT_REDIS_URL")}
	switch {
	case named.KafkaBrokers != "" && named.RedisURL != "":
		return named, nil
	case named.KafkaBrokers != "" || named.RedisURL != "":
		return Servers{}, errors.New("set both TESTKIT_KAFKA_BROKERS and TESTKIT_REDIS_URL, or neither")
	case os.Getenv("TESTKIT_EMBEDDED") == "true":
		return startEmbeddedServers()
	}
	addresses, err := output("scripts/servers.sh", "addresses")
	if err != nil {
		return startEmbeddedServers()
	}
	var running Servers
	_, err = fmt.Sscan(addresses, &running.KafkaBrokers, &running.RedisURL)
	return running, err
})

// startEmbeddedServers leaves them running until the process ends.
func startEmbeddedServers() (Servers, error) {
	if inCI() {
		return Servers{}, errors.New("CI=true needs real servers; run make up")
	}
	fmt.Fprintln(os.Stderr, "test kit: using the embedded servers and skipping tests that need real ones; see make up")
	kafka, err := embedded.StartKafka("127.0.0.1:0")
	if err != nil {
		return Servers{}, err
	}
	redis, err := embedded.StartRedis("127.0.0.1:0")
	if err != nil {
		return Servers{}, err
	}
	return Servers{KafkaBrokers: kafka.Addr(), RedisURL: "redis://" + redis.Addr(), Embedded: true}, nil
}

// StartNamedKafka starts an embedded Kafka with that cluster id, perhaps where another has just been closed.
func StartNamedKafka(t testing.TB, addr, id string, options ...kfake.Opt) *embedded.Kafka {
	t.Helper()
	awaitFree(t, addr)
	kafka, err := embedded.StartKafka(addr, append(options, kfake.ClusterID(id))...)
	must(t, err, "start the embedded Kafka")
	t.Cleanup(kafka.Close)
	return kafka
}

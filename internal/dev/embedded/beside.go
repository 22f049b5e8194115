package embedded

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

const besidePrefix = "bridge-dev-with-redis-at-"

// StartKafkaBeside is StartKafka for a cluster whose id says where its Redis is. That Redis may be on
// any port, and a command that guessed would read some other one.
func StartKafkaBeside(addr string, redis *Redis) (*Kafka, error) {
	return StartKafka(addr, kfake.ClusterID(besidePrefix+redis.Addr()))
}

// RedisBeside returns the address of the Redis that the Kafka at broker was started beside, if it was.
// It believes only a broker on loopback, and only of an address on loopback.
func RedisBeside(ctx context.Context, broker string, clusterID func(context.Context) (string, error)) (string, bool) {
	if _, err := loopbackAddr(broker); err != nil {
		return "", false
	}
	id, err := clusterID(ctx)
	addr, named := strings.CutPrefix(id, besidePrefix)
	if err != nil || !named {
		return "", false
	}
	addr, err = loopbackAddr(addr)
	return addr, err == nil
}

// SameAddr reports whether given is a way to write addr, an address that RedisBeside returned.
func SameAddr(given, addr string) bool {
	resolved, err := loopbackAddr(given)
	return err == nil && resolved == addr
}

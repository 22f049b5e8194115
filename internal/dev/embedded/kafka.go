// Package embedded runs stand-ins for Kafka and Redis inside the process, for bridge dev and for
// tests on a machine without the real ones. They keep everything in memory and have no
// authentication, so they listen on loopback only.
package embedded

import (
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka is a one-node Kafka cluster.
type Kafka struct {
	cluster *kfake.Cluster
}

// StartKafka listens on addr, where port 0 picks a free one. Its error wraps ErrNotLoopback or
// ErrPortTaken if that is the cause.
func StartKafka(addr string, options ...kfake.Opt) (*Kafka, error) {
	listener, err := listenOnLoopback(addr)
	if err != nil {
		return nil, err
	}
	cluster, err := kfake.NewCluster(append(options,
		kfake.NumBrokers(1),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return listener, nil }),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.DefaultNumPartitions(1),
	)...)
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("start the embedded Kafka: %w", err)
	}
	return &Kafka{cluster: cluster}, nil
}

// Addr is the broker's host:port.
func (k *Kafka) Addr() string { return k.cluster.ListenAddrs()[0] }

// Close stops the broker and forgets its topics.
func (k *Kafka) Close() { k.cluster.Close() }

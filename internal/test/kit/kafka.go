package kit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// KafkaOptions describe a private Kafka cluster.
type KafkaOptions struct {
	// Brokers is 1 by default. With 3, topics have three replicas, and any one node can be lost.
	Brokers int
	// Properties are added to each node's configuration.
	Properties map[string]string
	// Listeners are further listeners, from name to security protocol: "SCRAM": "SASL_SSL".
	Listeners map[string]string
	// FormatArgs go to kafka-storage format, such as --add-scram.
	FormatArgs []string
}

// Kafka is a cluster that belongs to one test.
type Kafka struct {
	Nodes []*KafkaNode
}

// KafkaNode is a broker and a controller in one process. Addr is its plaintext listener.
type KafkaNode struct {
	*server
	ID        int32
	Listeners map[string]string // from the name in KafkaOptions to host:port
}

var fetchKafka = sync.OnceValues(func() (string, error) { return output("scripts/kafka/fetch.sh") })

// StartKafka starts a real cluster and waits until it serves. Node ids count from 1.
func StartKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	Program(t, "java")
	if _, err := fetchKafka(); err != nil {
		Unavailable(t, err.Error())
	}
	controllers := make([]string, max(1, options.Brokers))
	for i := range controllers {
		controllers[i] = FreeAddr(t)
	}
	k := new(Kafka)
	for i := range controllers {
		node := &KafkaNode{server: newServer(t, "Kafka", "Kafka Server started"), ID: int32(i + 1), Listeners: map[string]string{}}
		for name := range options.Listeners {
			node.Listeners[name] = FreeAddr(t)
		}
		properties := node.properties(controllers, options)
		must(t, os.WriteFile(filepath.Join(node.Dir, "node.properties"), []byte(properties), 0o600), "configure Kafka")
		node.command = append([]string{filepath.Join(Root(), "scripts/kafka/broker.sh"), node.Dir}, options.FormatArgs...)
		k.Nodes = append(k.Nodes, node)
	}
	k.Start()
	return k
}

func (n *KafkaNode) properties(controllers []string, options KafkaOptions) string {
	var voters []string
	for i, addr := range controllers {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, addr))
	}
	listeners := "PLAINTEXT://" + n.Addr
	protocols := "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for name, protocol := range options.Listeners {
		listeners += "," + name + "://" + n.Listeners[name]
		protocols += "," + name + ":" + protocol
	}

	var text strings.Builder
	set := func(name, value string) { text.WriteString(name + "=" + value + "\n") }
	set("node.id", fmt.Sprint(n.ID))
	set("listeners", listeners+",CONTROLLER://"+controllers[n.ID-1])
	set("advertised.listeners", listeners)
	set("listener.security.protocol.map", protocols)
	set("inter.broker.listener.name", "PLAINTEXT")
	set("controller.quorum.voters", strings.Join(voters, ","))
	// A lost broker is noticed, and may register again, sooner than after the default 9 s.
	set("broker.heartbeat.interval.ms", "500")
	set("broker.session.timeout.ms", "4000")
	if len(controllers) >= 3 {
		set("default.replication.factor", "3")
		set("offsets.topic.replication.factor", "3")
		set("transaction.state.log.replication.factor", "3")
		set("min.insync.replicas", "2")
		set("replica.lag.time.max.ms", "5000")
	}
	for name, value := range options.Properties {
		set(name, value)
	}
	return text.String()
}

// Brokers is the comma list of the nodes' plaintext listeners.
func (k *Kafka) Brokers() string {
	var addrs []string
	for _, node := range k.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return strings.Join(addrs, ",")
}

// Node returns the node with the given id, such as a partition's leader.
func (k *Kafka) Node(id int32) *KafkaNode { return k.Nodes[id-1] }

// Start starts every node that is not running. They start together, since none serves without a
// quorum.
func (k *Kafka) Start() {
	for _, node := range k.Nodes {
		if !node.Running() {
			node.launch()
		}
	}
	for _, node := range k.Nodes {
		node.awaitReady()
	}
}

// Kill ends every node as a power cut would, but for the page cache.
func (k *Kafka) Kill() {
	for _, node := range k.Nodes {
		node.Kill()
	}
}

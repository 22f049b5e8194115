//go:build linux

package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// javaOptions are those of Kafka's own start script, with the heap touched before anything is timed.
const javaOptions = "-Xms1g -Xmx1g -XX:+AlwaysPreTouch -XX:+UseG1GC -XX:MaxGCPauseMillis=20 " +
	"-XX:InitiatingHeapOccupancyPercent=35 -XX:MaxInlineLevel=15"

// The thread counts are Kafka's defaults, which the test broker lowers.
const kafkaProperties = `node.id=1
listeners=PLAINTEXT://%s,CONTROLLER://%[2]s
controller.quorum.voters=1@%[2]s
num.network.threads=3
num.io.threads=8
`

// Kafka is one broker. One that is running already needs only Addr, and PID to have its CPU counted.
type Kafka struct {
	Addr string
	PID  int

	process *process
}

// StartKafka starts a real broker, with further properties as name=value, and waits until it serves.
func (w *Workspace) StartKafka(ctx context.Context, more ...string) (*Kafka, error) {
	if _, err := w.Output(ctx, "scripts/kafka/fetch.sh"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(w.scratch, "kafka-")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	properties := fmt.Appendf(nil, kafkaProperties, loopback(ports[0]), loopback(ports[1]))
	properties = fmt.Appendln(properties, strings.Join(more, "\n"))
	if err := os.WriteFile(filepath.Join(dir, "node.properties"), properties, 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(w.Root, "scripts/kafka/broker.sh"), dir)
	cmd.Env = append(os.Environ(), "KAFKA_JAVA_OPTS="+cmp.Or(os.Getenv("KAFKA_JAVA_OPTS"), javaOptions))
	p, err := start(cmd, filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	return &Kafka{Addr: loopback(ports[0]), PID: p.pid(), process: p}, p.awaitLog(ctx, "Kafka Server started")
}

// Close stops a broker that StartKafka started.
func (k *Kafka) Close() {
	if k.process != nil {
		k.process.stop(syscall.SIGKILL)
	}
}

//go:build linux

package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/loadgen"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const patience = 30 * time.Second

// Bridge is the real binary, with topics, a group and a namespace of its own.
type Bridge struct {
	*loadgen.Deployment
	Redis *Redis

	settings        settings.Settings
	process         *process
	orders          io.Writer
	binary, logPath string
	env             []string
	// peak is that of the processes before the last restart.
	peak int64
}

// StartBridge runs the binary with default settings but for vars, and sends one message through it.
func (w *Workspace) StartBridge(ctx context.Context, binary string, k *Kafka, r *Redis, vars map[string]string) (*Bridge, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	// The request topic's name travels with each delivery, so it is as long as the default one.
	name := fmt.Sprintf("bench-%08x", rand.Uint32())
	all := map[string]string{}
	maps.Copy(all, vars)
	maps.Copy(all, map[string]string{
		"BRIDGE_KAFKA_BROKERS": k.Addr, "BRIDGE_REDIS_URL": r.URL, "BRIDGE_HTTP_ADDR": loopback(ports[0]),
		"BRIDGE_REQUEST_TOPICS": name, "BRIDGE_DEAD_LETTER_TOPIC": name + "-dead", "BRIDGE_GROUP": name, "BRIDGE_NAMESPACE": name,
	})
	b := &Bridge{Redis: r, binary: binary, logPath: filepath.Join(w.scratch, name+".log")}
	if b.settings, err = settings.FromMap(all); err != nil {
		return nil, err
	}

	b.env = withoutSettings()
	for variable, value := range all {
		b.env = append(b.env, variable+"="+value)
	}
	if err := b.start(ctx); err != nil {
		return nil, err
	}
	if b.Deployment, err = loadgen.Open(ctx, b.settings, "", patience); err != nil {
		b.process.stop(syscall.SIGKILL)
		return nil, err
	}
	if err := errors.Join(b.Greet(ctx), b.Unwatched()); err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	return b, nil
}

// withoutSettings is this process's environment, less what would configure a bridge.
func withoutSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "BRIDGE_") })
}

func (b *Bridge) start(ctx context.Context, vars ...string) (err error) {
	cmd := exec.Command(b.binary, "run")
	cmd.Env = slices.Concat(b.env, vars)
	if b.orders, err = cmd.StdinPipe(); err != nil {
		return err
	}
	p, err := start(cmd, b.logPath)
	if err != nil {
		return err
	}
	b.process = p
	return p.await(ctx, b.ready)
}

// Restart runs the binary anew, with further variables as NAME=value.
func (b *Bridge) Restart(ctx context.Context, vars ...string) error {
	b.Stop()
	return b.start(ctx, vars...)
}

// Stop returns how long the process took to end.
func (b *Bridge) Stop() time.Duration {
	if peak, err := b.PeakMemory(); err == nil { // otherwise it has ended already
		b.peak = peak
	}
	began := time.Now()
	b.process.stop(syscall.SIGTERM)
	return time.Since(began)
}

// Flush deletes the bridge's keys, and returns once their memory is free.
func (b *Bridge) Flush(ctx context.Context) error {
	if len(b.Redis.processes) == 0 {
		return b.Redis.Forget(ctx, b.settings.Namespace+":*") // the server is not ours to flush
	}
	return b.Redis.Nodes[0].WithTimeout(time.Minute).FlushAll(ctx).Err()
}

func (b *Bridge) ready() bool { return isReady(b.settings.HTTPAddr) }

func isReady(httpAddr string) bool {
	client := http.Client{Timeout: time.Second}
	res, err := client.Get("http://" + httpAddr + "/readyz")
	if err != nil {
		return false
	}
	defer res.Body.Close()
	return res.StatusCode == http.StatusOK
}

// PID is the process's id.
func (b *Bridge) PID() int { return b.process.pid() }

// PeakMemory is the most that the process has had resident, in bytes.
func (b *Bridge) PeakMemory() (int64, error) {
	field, err := ProcField(fmt.Sprintf("/proc/%d/status", b.PID()), "VmHWM")
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, err = fmt.Sscan(field, &kibibytes)
	return max(b.peak, kibibytes<<10), err
}

// Profile ends the profile in progress and, unless stem is empty, starts one whose files are named
// after it. Only a binary with the profile build tag obeys.
func (b *Bridge) Profile(stem string) error {
	_, err := fmt.Fprintln(b.orders, stem)
	return err
}

// Tombstones counts them over all shards.
func (b *Bridge) Tombstones(ctx context.Context) (count int64, err error) {
	statuses, err := b.Store.Status(ctx)
	for _, status := range statuses {
		count += status.Tombstones
	}
	return count, err
}

// Finished reports whether Redis holds nothing that is due.
func (b *Bridge) Finished(ctx context.Context) (bool, error) {
	due, err := b.Store.Due(ctx)
	return due.Waited == 0, err
}

// Complaints returns the warnings and errors that the bridge has logged.
func (b *Bridge) Complaints() (lines []string) {
	for line := range strings.Lines(string(b.process.log())) {
		if strings.Contains(line, `"level":"warn"`) || strings.Contains(line, `"level":"error"`) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// Close stops the bridge and deletes its topics, group and keys, even if ctx has ended.
func (b *Bridge) Close(ctx context.Context) (err error) {
	b.process.stop(syscall.SIGTERM)
	if state := b.process.cmd.ProcessState; !state.Success() {
		err = fmt.Errorf("the bridge ended with %s; its log ends:\n%s", state, b.process.logTail())
	}
	return errors.Join(err,
		b.deleteGroup(ctx),
		b.DeleteTopics(ctx, b.settings.RequestTopics[0], b.settings.DeadLetterTopic),
		b.deleteIfMade(ctx, settings.StateSuffix),
		b.deleteIfMade(ctx, settings.EventsSuffix),
		b.deleteIfMade(ctx, settings.StateSuffix+settings.JournalSuffix),
		b.Deployment.Close(ctx),
		b.Redis.Forget(ctx, b.settings.Namespace+":*"))
}

// deleteIfMade allows for a bridge that has not made the topic.
func (b *Bridge) deleteIfMade(ctx context.Context, suffix string) error {
	err := b.DeleteTopics(ctx, b.settings.RequestTopics[0]+suffix)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		return nil
	}
	return err
}

func (b *Bridge) deleteGroup(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	coordinator, err := b.Kafka.Coordinator(ctx, b.settings.Group)
	if err == nil {
		// Kafka's refusal is of no account: an empty group expires by itself.
		_, err = b.Kafka.At(coordinator).DeleteGroups(ctx, &kafka.DeleteGroupsRequest{GroupIDs: []string{b.settings.Group}})
	}
	return err
}

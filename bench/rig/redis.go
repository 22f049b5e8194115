//go:build linux

package rig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// Redis is one server, or the masters of a Cluster.
type Redis struct {
	URL   string
	Nodes []*redis.Client

	processes []*process
}

// ConnectRedis uses a single server that is running already.
func ConnectRedis(url string) (*Redis, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, errors.New("the Redis URL cannot be read") // the parser's error may hold a password
	}
	return &Redis{URL: url, Nodes: []*redis.Client{redis.NewClient(options)}}, nil
}

// StartRedis starts one server, or a Cluster of more, that saves nothing unless args say so.
func (w *Workspace) StartRedis(ctx context.Context, nodes int, args ...string) (_ *Redis, err error) {
	program, err := w.Output(ctx, "scripts/tool.sh", "redis-server")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(2 * nodes)
	if err != nil {
		return nil, err
	}
	ports, busPorts := ports[:nodes], ports[nodes:]
	r := new(Redis)
	defer func() {
		if err != nil {
			r.Close()
		}
	}()

	var addrs []string
	for i, port := range ports {
		dir, err := os.MkdirTemp(w.scratch, "redis-")
		if err != nil {
			return nil, err
		}
		cmd := exec.Command(program, "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--dir", dir, "--save", "")
		if nodes > 1 {
			cmd.Args = append(cmd.Args, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(busPorts[i]))
		}
		cmd.Args = append(cmd.Args, args...)
		p, err := start(cmd, filepath.Join(dir, "log"))
		if err != nil {
			return nil, err
		}
		addrs, r.processes = append(addrs, loopback(port)), append(r.processes, p)
		if err := p.awaitLog(ctx, "Ready to accept connections"); err != nil {
			return nil, err
		}
		r.Nodes = append(r.Nodes, redis.NewClient(&redis.Options{Addr: loopback(port)}))
	}
	if nodes == 1 {
		r.URL = "redis://" + addrs[0]
		return r, nil
	}
	r.URL = "redis+cluster://" + strings.Join(addrs, ",")
	return r, r.formCluster(ctx, ports, busPorts)
}

func (r *Redis) formCluster(ctx context.Context, ports, busPorts []int) error {
	for i, node := range r.Nodes {
		err := errors.Join(
			node.Do(ctx, "cluster", "set-config-epoch", i+1).Err(),
			node.Do(ctx, "cluster", "addslotsrange", i*clusterSlots/len(ports), (i+1)*clusterSlots/len(ports)-1).Err())
		for _, earlier := range r.Nodes[:i] {
			err = errors.Join(err, earlier.Do(ctx, "cluster", "meet", "127.0.0.1", ports[i], busPorts[i]).Err())
		}
		if err != nil {
			return err
		}
	}
	for i, node := range r.Nodes {
		healthy := func() bool { return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") }
		if err := r.processes[i].await(ctx, healthy); err != nil {
			return err
		}
	}
	return nil
}

// Forget deletes the matching keys from a server that will outlive the benchmark.
func (r *Redis) Forget(ctx context.Context, pattern string) error {
	if len(r.processes) > 0 {
		return nil
	}
	ctx, node := context.WithoutCancel(ctx), r.Nodes[0]
	for cursor := uint64(0); ; {
		keys, next, err := node.Scan(ctx, cursor, pattern, 1000).Result()
		if err == nil && len(keys) > 0 {
			// Not UNLINK, whose freeing would fall into the next run's figures.
			err = node.WithTimeout(stopTimeout).Del(ctx, keys...).Err()
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

// Close stops the servers that StartRedis started.
func (r *Redis) Close() {
	for _, node := range r.Nodes {
		node.Close()
	}
	for _, p := range r.processes {
		p.stop(syscall.SIGKILL)
	}
}

//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
)

// lab is what all scenarios share.
type lab struct {
	options
	workspace *rig.Workspace
	kafka     *rig.Kafka
	machine   string
	// intakeCosts is the latest time a request that intake took, by kind of load.
	intakeCosts map[loadKind]time.Duration
}

func openLab(ctx context.Context, o options, workspace *rig.Workspace) (l *lab, err error) {
	l = &lab{options: o, workspace: workspace, intakeCosts: map[loadKind]time.Duration{}}
	if err := l.buildBridge(ctx); err != nil {
		return nil, err
	}
	if l.machine, err = l.describeMachine(ctx); err != nil {
		return nil, err
	}
	if o.kafkaAddr != "" {
		l.kafka = &rig.Kafka{Addr: o.kafkaAddr, PID: o.kafkaPID}
		return l, nil
	}
	log.Print("Starting Kafka")
	if l.kafka, err = workspace.StartKafka(ctx); err != nil {
		return nil, err
	}
	if failure := l.measure(ctx, scenario{name: "warm-up", measure: warmUp}).Failure; failure != "" {
		l.kafka.Close()
		return nil, errors.New("warm-up: " + failure)
	}
	return l, nil
}

func (l *lab) buildBridge(ctx context.Context) (err error) {
	tags := ""
	if l.profile {
		tags, err = "profile", os.MkdirAll(l.profileDir(), 0o755)
	}
	if err == nil && l.binary == "" {
		log.Print("Building the bridge")
		l.binary, err = l.workspace.BuildBridge(ctx, tags)
	}
	return err
}

func (l *lab) profileDir() string { return filepath.Join(trialDir, "profiles") }

func (l *lab) describeMachine(ctx context.Context) (string, error) {
	redis, err := l.openRedis(ctx, setup{})
	if err != nil {
		return "", err
	}
	defer redis.Close()
	usage, err := redis.Usage(ctx)
	if err != nil {
		return "", err
	}
	model, err := rig.ProcField("/proc/cpuinfo", "model name")
	if err != nil {
		model = runtime.GOARCH // ARM kernels name no model
	}
	memory, err := rig.ProcField("/proc/meminfo", "MemTotal")
	var kibibytes float64
	if err == nil {
		_, err = fmt.Sscan(memory, &kibibytes)
	}
	version, versionErr := l.workspace.Output(ctx, l.binary, "version")
	return fmt.Sprintf("%d cores of %s, %.0f GiB; Redis %s; %s",
		runtime.NumCPU(), model, kibibytes/(1<<20), usage.Version, strings.Join(strings.Fields(version), " ")), errors.Join(err, versionErr)
}

func (l *lab) measure(ctx context.Context, s scenario) *results.Scenario {
	log.Printf("Running %s", s.name)
	t := &trial{lab: l, name: s.name, Scenario: &results.Scenario{Description: s.description, Command: l.command, Machine: l.machine}}
	began := time.Now()
	if err := s.measure(ctx, t); err != nil {
		t.Failure = err.Error()
	}
	t.Finished, t.Seconds = time.Now().UTC().Truncate(time.Second), time.Since(began).Round(time.Second).Seconds()
	return t.Scenario
}

// openRedis starts a new server each time, so that no run inherits another's fragmented heap.
func (l *lab) openRedis(ctx context.Context, s setup) (*rig.Redis, error) {
	if l.redisURL != "" && s.redisNodes == 0 && len(s.redisArgs) == 0 {
		return rig.ConnectRedis(l.redisURL)
	}
	return l.workspace.StartRedis(ctx, max(s.redisNodes, 1), append(s.redisArgs, l.redisArgs...)...)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/embedded"
	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// The exit statuses of the operator's commands.
const (
	exitNotFound  = 3
	exitUnhealthy = 4
)

// deployment is the Kafka and the Redis that a command looks at. No bridge need be running.
type deployment struct {
	*operator.Operator
	settings settings.Settings
	kafka    *broker.Client
	store    *delaystore.Store
	isDev    bool
	notices  io.Writer
}

// operate makes a command's RunE from what it does with the deployment.
func operate(run func(cmd *cobra.Command, args []string, d *deployment) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := settings.Load()
		if err != nil {
			return err
		}
		redis.SetLogger(redisLogger{zap.NewNop()})
		d := &deployment{settings: s, kafka: s.NewKafka(), notices: cmd.ErrOrStderr()}
		defer d.kafka.Close()
		d.followDev(cmd.Context())
		d.store = delaystore.New(d.settings)
		defer d.store.Close()
		d.Operator = operator.New(d.settings, d.store, d.kafka)
		return withStatusOf(run(cmd, args, d))
	}
}

// followDev uses the Redis of `bridge dev` if the Kafka is that of `bridge dev`, whatever port it got.
func (d *deployment) followDev(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var addr string
	if addr, d.isDev = embedded.RedisBeside(ctx, d.settings.KafkaBrokers[0], d.kafka.ClusterID); !d.isDev {
		return
	}
	if !slices.ContainsFunc(d.settings.Redis.Addrs, func(given string) bool { return embedded.SameAddr(given, addr) }) {
		fmt.Fprintf(d.notices, "bridge: reading the Redis of bridge dev, at %s\n", addr)
	}
	d.settings.Redis = settings.Redis{Mode: settings.RedisStandalone, Addrs: []string{addr}}
}

const wrongStoreAdvice = "Set BRIDGE_REDIS_URL and BRIDGE_NAMESPACE as the bridge has them, or start the bridge."

// requireOwnStore fails on a Redis that is not the bridge's, and warns if Kafka is not there to tell.
func (d *deployment) requireOwnStore(ctx context.Context) error {
	err := d.CheckStore(ctx)
	if _, wrong := errors.AsType[*operator.WrongStoreError](err); wrong {
		return fmt.Errorf("%w\n%s", err, wrongStoreAdvice)
	}
	if errors.Is(err, operator.ErrUnconfirmed) {
		fmt.Fprintln(d.notices, "bridge:", err)
		return nil
	}
	return err
}

func withStatusOf(err error) error {
	refusal, _ := errors.AsType[*operator.Error](err)
	switch {
	case refusal != nil && refusal.Code == operator.CodeNotFound:
		return withExitCode(exitNotFound, err)
	case refusal != nil && refusal.Code == operator.CodeBadRequest:
		return withExitCode(exitUsage, err)
	}
	return err
}

// completeIDs offers the pending ids that a shell can show.
func completeIDs(cmd *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	_ = operate(func(cmd *cobra.Command, _ []string, d *deployment) error { // with no answer, nothing is offered
		page, err := d.List(cmd.Context(), operator.Filter{IDPrefix: typed}, "", operator.DefaultLimit)
		for _, schedule := range page.Schedules {
			if id := string(schedule.ID); len(args) == 0 && terminalText(schedule.ID) == id {
				ids = append(ids, id)
			}
		}
		return err
	})(cmd, nil)
	return ids, cobra.ShellCompDirectiveNoFileComp
}

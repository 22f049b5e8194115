package cli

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
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// deployment is the Kafka and the Redis that a command looks at. No bridge need be running.
type deployment struct {
	*admin.Admin
	settings settings.Settings
	kafka    *kafkaio.Client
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
		kafka := s.NewKafka()
		defer kafka.Close()
		d := openDeployment(cmd.Context(), s, kafka, cmd.ErrOrStderr())
		defer d.store.Close()
		return withStatusOf(run(cmd, args, d))
	}
}

// openDeployment leaves the store for the caller to close.
func openDeployment(ctx context.Context, s settings.Settings, kafka *kafkaio.Client, notices io.Writer) *deployment {
	redis.SetLogger(redisLogger{zap.NewNop()})
	d := &deployment{settings: s, kafka: kafka, notices: notices}
	d.followDev(ctx)
	d.store = delaystore.New(d.settings)
	d.Admin = admin.New(d.settings, d.store, d.kafka)
	return d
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

const wrongStoreAdvice = "Set BRIDGE_KAFKA_BROKERS, BRIDGE_REDIS_URL and BRIDGE_NAMESPACE as the bridge has them, or start the bridge."

// requireOwnStore fails on a Redis that is not the bridge's, and warns if Kafka is not there to tell.
// It adopts the group that Redis records: instances would stop using a state topic that was claimed for another.
func (d *deployment) requireOwnStore(ctx context.Context) error {
	group, err := d.CheckStore(ctx)
	if group != "" && group != d.settings.Group {
		d.settings.Group = group
		d.Admin = admin.New(d.settings, d.store, d.kafka)
	}
	if _, wrong := errors.AsType[*identity.WrongStoreError](err); wrong {
		return fmt.Errorf("%w\n%s", err, wrongStoreAdvice)
	}
	if errors.Is(err, identity.ErrUnconfirmed) {
		fmt.Fprintln(d.notices, "bridge:", err)
		return nil
	}
	return err
}

// storeWarnings is requireOwnStore for figures that are worth showing all the same.
func (d *deployment) storeWarnings(ctx context.Context) []string {
	group, err := d.CheckStore(ctx)
	if wrong, ok := errors.AsType[*identity.WrongStoreError](err); ok {
		return []string{fmt.Sprintf("These may not be the bridge's figures: %v. %s", wrong, wrongStoreAdvice)}
	}
	if group != "" && group != d.settings.Group {
		return []string{fmt.Sprintf("The namespace belongs to the group %q, and the state is that of %q. Set BRIDGE_GROUP as the bridge has it.", group, d.settings.Group)}
	}
	return nil
}

func withStatusOf(err error) error {
	refusal, _ := errors.AsType[*admin.Error](err)
	switch {
	case refusal != nil && refusal.Code == admin.CodeNotFound:
		return withExitCode(exitNotFound, err)
	case refusal != nil && refusal.Code == admin.CodeBadRequest:
		return withExitCode(exitUsage, err)
	}
	return err
}

// completeIDs offers the pending ids that a shell can show.
func completeIDs(cmd *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	_ = operate(func(cmd *cobra.Command, _ []string, d *deployment) error { // with no answer, nothing is offered
		page, err := d.List(cmd.Context(), admin.Filter{IDPrefix: typed}, "", admin.DefaultLimit)
		for _, schedule := range page.Schedules {
			if id := string(schedule.ID); len(args) == 0 && terminalText(schedule.ID) == id {
				ids = append(ids, id)
			}
		}
		return err
	})(cmd, nil)
	return ids, cobra.ShellCompDirectiveNoFileComp
}

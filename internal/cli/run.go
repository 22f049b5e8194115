package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/service"
	"github.com/delaybridge/delaybridge/internal/settings"
)

func newRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Run the service",
		Long: `Run the service, on the Kafka of BRIDGE_KAFKA_BROKERS and the Redis of BRIDGE_REDIS_URL.

It waits for either if it is not up yet, and stops cleanly on SIGTERM or SIGINT. A bad setting ends
it with status 2, and so does a namespace or a group that is another deployment's.
docs/settings.md lists the settings.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := settings.Load()
			if err != nil {
				return err
			}
			paceCollector()
			return service.Run(cmd.Context(), s, startLogging(s, cmd.ErrOrStderr()), service.Options{Version: cmd.Root().Version})
		},
	}
}

// startLogging returns the service's logger, after writing the settings' warnings to it.
func startLogging(s settings.Settings, out io.Writer) *zap.Logger {
	log := s.NewLogger(out)
	redis.SetLogger(redisLogger{log})
	for _, warning := range s.Warnings {
		log.Warn(warning)
	}
	return log
}

// redisLogger keeps go-redis from writing lines of its own among the JSON ones. They are for
// debugging only, since the service reports the same failures itself.
type redisLogger struct{ log *zap.Logger }

func (r redisLogger) Printf(_ context.Context, format string, args ...any) {
	r.log.Debug("Redis client", zap.String("says", fmt.Sprintf(format, args...)))
}

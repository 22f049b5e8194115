package cli

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/dev/demo"
	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/service"
	"github.com/delaybridge/delaybridge/internal/settings"
)

func newDevCommand() *cobra.Command {
	var withDemo bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the service with Kafka and Redis embedded, to try it out",
		Long: `Run the service with stand-ins for Kafka and Redis inside the process. Nothing is kept.

Kafka listens on the first address of BRIDGE_KAFKA_BROKERS, which must be on loopback. Redis listens
on the address of BRIDGE_REDIS_URL if it can, and otherwise on a free port. Target topics are created
on demand, and each delivery is logged.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDev(cmd, withDemo) },
	}
	cmd.Flags().BoolVar(&withDemo, "demo", false, "send sample traffic, to fill the console; deliveries are then not logged")
	return cmd
}

func runDev(cmd *cobra.Command, withDemo bool) error {
	s, err := settings.Load()
	if err != nil {
		return err
	}
	redis, err := startDevRedis(s.Redis)
	if err != nil {
		return err
	}
	defer redis.Close()
	kafka, err := embedded.StartKafkaBeside(s.KafkaBrokers[0], redis)
	if err != nil {
		return settings.Invalid("BRIDGE_KAFKA_BROKERS",
			fmt.Sprintf("the embedded Kafka cannot %v; unless bridge dev is running already, give it a free loopback address, such as localhost:9192", err))
	}
	defer kafka.Close()
	listener, err := net.Listen("tcp", s.HTTPAddr)
	if err != nil {
		return settings.Invalid("BRIDGE_HTTP_ADDR", fmt.Sprintf("cannot %v; give it a free address, such as 127.0.0.1:8180", err))
	}
	defer listener.Close()

	s.KafkaBrokers, s.KafkaTLS, s.KafkaSASL = []string{kafka.Addr()}, nil, nil
	s.Redis = settings.Redis{Mode: settings.RedisStandalone, Addrs: []string{redis.Addr()}}
	if strings.TrimSpace(os.Getenv("BRIDGE_LOG_FORMAT")) == "" {
		s.LogFormat = "console"
	}
	if withDemo && strings.TrimSpace(os.Getenv("BRIDGE_LOG_LEVEL")) == "" {
		s.LogLevel = zap.WarnLevel // or the console's address would scroll away
	}
	printWelcome(cmd.OutOrStdout(), s, localURL(listener.Addr().String()))
	log := startLogging(s, cmd.ErrOrStderr())
	if withDemo {
		defer demo.Start(cmd.Context(), s.NewKafka(), s.RequestTopics[0], log)()
	}
	return service.Run(cmd.Context(), s, log, service.Options{Listener: listener, Dev: true, Version: cmd.Root().Version})
}

// startDevRedis gives way to a Redis that the developer already runs. Unlike Kafka's, its port
// matters only to the operator's commands.
func startDevRedis(wanted settings.Redis) (*embedded.Redis, error) {
	redis, err := embedded.StartRedis(wanted.Addrs[0])
	if errors.Is(err, embedded.ErrPortTaken) || errors.Is(err, embedded.ErrNotLoopback) {
		return embedded.StartRedis("127.0.0.1:0")
	}
	return redis, err
}

func printWelcome(out io.Writer, s settings.Settings, consoleURL string) {
	broker, redisURL := s.KafkaBrokers[0], s.Redis.String()
	fmt.Fprintf(out, `Kafka and Redis are embedded in this process: nothing is kept after it stops.

  Kafka    %s (request topic %s)
  Redis    %s
  Console  %s

Try it in another terminal:

`, broker, s.RequestTopics[0], redisURL, consoleURL)
	if broker != "127.0.0.1:9092" || redisURL != "redis://127.0.0.1:6379" {
		fmt.Fprintf(out, "  export BRIDGE_KAFKA_BROKERS='%s' BRIDGE_REDIS_URL='%s'\n", broker, redisURL)
	}
	fmt.Fprintf(out, `  %[1]s send --target greetings --for 5s --value hello
  %[1]s watch greetings

or with any Kafka client:

  echo hello | kcat -P -b %[2]s -t %[3]s -H delay-target=greetings -H delay-for=5s

`, invocation(), broker, s.RequestTopics[0])
}

// invocation is how the user can run this program again, as a shell word.
func invocation() string {
	switch program := os.Args[0]; {
	case strings.Contains(program, "go-build"):
		return "go run ./cmd/bridge"
	case strings.ContainsAny(program, " \t\n\"'\\$`&;|<>()[]{}*?!#~"):
		return "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	default:
		return program
	}
}

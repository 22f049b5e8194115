package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/loadgen"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// A benchRun is one run of bench.
type benchRun struct {
	cmd      *cobra.Command
	load     loadgen.Load
	target   string
	patience time.Duration
	asJSON   bool
}

func newBenchCommand() *cobra.Command {
	b := benchRun{patience: 30 * time.Second}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Load a running bridge, check what it delivers, and time it",
		Long: `Load the bridge that the BRIDGE_* settings name, check what it delivers, and time it.

Each message has a 16-byte id and a 16-byte key. The status is 1 if any is lost, duplicated, altered,
early, or delivered though cancelled a second or more before it was due.

  intake      from sending the first request until the last is stored in Redis
  drain       from the first due time until the last message reaches a consumer of the target
  whole life  1 / (1/intake + 1/drain)
  lateness    from a message's due time until it reaches that consumer

The rates show the bridge's limit only in a burst: with neither --rate nor --spread.

It delivers to a topic of its own, which it deletes, and it only reads Redis. If it fails or is
interrupted, it cancels what is left. Its requests stay on the request topic until they expire, and
while it runs it competes with the deployment's other traffic.`,
		Example: `  bridge bench --count 400000
  bridge bench --count 100000 --rate 5000
  bridge bench --count 50000 --delay 10s --spread 5s --cancel 0.95 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b.cmd = cmd
			return b.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&b.load.Count, "count", 20_000, "`number` of messages")
	flags.IntVar(&b.load.Rate, "rate", 0, "send this `number` a second (default: all at once)")
	flags.IntVar(&b.load.Size, "size", 256, "`bytes` in each value")
	flags.BoolVar(&b.load.Compressible, "compressible", false, "fill values with JSON instead of random bytes")
	flags.Var((*benchDuration)(&b.load.Delay), "delay", "least delay (default: long enough to store everything first)")
	flags.Var((*benchDuration)(&b.load.Spread), "spread", "add a random part of this to each delay")
	flags.Float64Var(&b.load.Cancel, "cancel", 0, "`share` of the messages to cancel, from 0 to 1")
	flags.BoolVar(&b.load.Unbatched, "unbatched", false, fmt.Sprintf("send each request alone, from %d producers", loadgen.UnbatchedProducers))
	flags.StringVar(&b.target, "target", "", "deliver to this existing `topic`, and leave the deliveries there")
	flags.Var((*benchDuration)(&b.patience), "patience", "give up after this long with no progress")
	flags.BoolVar(&b.asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (b *benchRun) run(ctx context.Context) (err error) {
	if err := b.checkFlags(); err != nil {
		return withExitCode(exitUsage, err)
	}
	s, err := settings.Load()
	if err != nil {
		return err
	}
	redis.SetLogger(redisLogger{zap.NewNop()})
	client := s.NewKafka()
	defer client.Close()
	if _, err := findRequestTopic(ctx, client, s.RequestTopics[0]); err != nil {
		return err
	}
	deployment, err := loadgen.Open(ctx, s, b.target, b.patience)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, deployment.Close(ctx)) }()

	report, err := b.measure(ctx, deployment)
	if err != nil {
		return err
	}
	write := writeBenchTable
	if b.asJSON {
		write = writeBenchJSON
	}
	return errors.Join(write(b.cmd.OutOrStdout(), report), report.Tally.Err())
}

func (b *benchRun) checkFlags() error {
	err := b.load.Check()
	if b.patience <= 0 {
		err = errors.Join(err, errors.New("--patience must be more than 0"))
	}
	if b.target != "" && !topicNamePattern.MatchString(b.target) {
		err = errors.Join(err, fmt.Errorf("--target: %.64q is not a topic name", b.target))
	}
	return err
}

func (b *benchRun) measure(ctx context.Context, deployment *loadgen.Deployment) (report loadgen.Report, err error) {
	if err := deployment.Greet(ctx); err != nil {
		return report, err
	}
	if deployment.Unwatched() != nil {
		b.cmd.PrintErrln("Intake is not measured, and this machine's clock is trusted: BRIDGE_REDIS_URL and BRIDGE_NAMESPACE do not lead to the bridge's data.")
	}
	if !b.cmd.Flags().Changed("delay") {
		if b.load.Delay, err = deployment.ChooseDelay(ctx, b.load); err != nil {
			return report, err
		}
	}
	b.cmd.PrintErrf("Sending %d messages for %s, with a delay of %s.\n", b.load.Count, deployment.Target, b.load.Delay)
	return deployment.Run(ctx, b.load, loadgen.Observer{OnProgress: b.showProgress})
}

func (b *benchRun) showProgress(p loadgen.Progress) {
	if p.UntilDue > 0 {
		b.cmd.PrintErrf("sent %d of %d requests; the first is due in %.1f s\n", p.Sent, p.Requests, p.UntilDue.Seconds())
	} else {
		b.cmd.PrintErrf("sent %d of %d requests; %d of %d messages have arrived\n", p.Sent, p.Requests, p.Delivered, p.Expected)
	}
}

// benchDuration is a flag that is spelt like delay-for.
type benchDuration time.Duration

func (d *benchDuration) Type() string { return "duration" }

func (d *benchDuration) String() string {
	if *d == 0 {
		return "0" // which the help does not show as a default
	}
	return time.Duration(*d).String()
}

func (d *benchDuration) Set(text string) error {
	parsed, err := timeparse.Duration(text)
	*d = benchDuration(parsed)
	return err
}

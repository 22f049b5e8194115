package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"syscall"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// A topicWatch is one run of watch.
type topicWatch struct {
	cmd       *cobra.Command
	newClient func() *kafkaio.Client
	client    *kafkaio.Client
	topic     string

	last, count           uint32
	fromBeginning, asJSON bool

	lastNotice string
}

func newWatchCommand() *cobra.Command {
	var w topicWatch
	cmd := &cobra.Command{
		Use:   "watch TOPIC",
		Short: "Print a topic's latest records, then each new one",
		Long: `Print a topic's latest records, then each new one, until interrupted.

It waits for a topic that does not exist yet, joins no consumer group and leaves out aborted
transactions. Bytes that are not plain text are shown quoted and escaped.`,
		Example: `  bridge watch reminders
  bridge watch delay-dead-letters --from-beginning --json
  bridge watch reminders --last 0 --count 1`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := settings.Load()
			if err != nil {
				return err
			}
			if !topicNamePattern.MatchString(args[0]) {
				return withExitCode(exitUsage, fmt.Errorf("%.64q is not a topic name", args[0]))
			}
			w.cmd, w.newClient, w.topic = cmd, s.NewKafka, args[0]
			if err := w.run(cmd.Context()); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().Uint32Var(&w.last, "last", 20, "start with this `number` of records from each partition; 0 shows only new ones")
	cmd.Flags().BoolVar(&w.fromBeginning, "from-beginning", false, "start with the oldest record")
	cmd.Flags().Uint32Var(&w.count, "count", 0, "exit after this `number` of records")
	cmd.Flags().BoolVar(&w.asJSON, "json", false, "print each record as a line of JSON")
	cmd.MarkFlagsMutuallyExclusive("last", "from-beginning")
	return cmd
}

var topicNamePattern = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (w *topicWatch) run(ctx context.Context) error {
	w.client = w.newClient()
	defer func() { w.client.Close() }()
	offsets, err := w.awaitStart(ctx)
	if err != nil {
		return err
	}
	write := writeRecordText
	if w.asJSON {
		write = writeRecordJSON
	}
	var printed uint32
	var writeErr error
	show := func(partition int32, record *kafkaio.Record) bool {
		writeErr = write(w.cmd.OutOrStdout(), w.topic, partition, record)
		printed++
		return writeErr == nil && (w.count == 0 || printed < w.count)
	}
	waitErr := backoff.Until(ctx, func() error {
		if err = w.client.Follow(ctx, w.topic, offsets, show, w.trouble); !kafkaio.IsOtherCluster(err) {
			return nil
		}
		// A client keeps to one cluster, and bridge dev may be a new one at each start.
		w.client.Close()
		w.client, offsets = w.newClient(), nil
		return err
	}, w.trouble)
	return cmp.Or(writeErr, waitErr, err)
}

// awaitStart waits for Kafka, and returns nil offsets to read from the beginning.
func (w *topicWatch) awaitStart(ctx context.Context) (offsets []int64, err error) {
	waitErr := backoff.Until(ctx, func() error {
		offsets, err = w.startOffsets(ctx)
		if isStartingUp(err) {
			return err
		}
		return nil
	}, w.trouble)
	return offsets, cmp.Or(waitErr, err)
}

// isStartingUp tells what waiting may fix from a wrong name, certificate or password.
func isStartingUp(err error) bool {
	code, _ := errors.AsType[kafka.Error](err)
	return code.Temporary() || code == kafka.BrokerNotAvailable ||
		errors.Is(err, kafkaio.ErrNoLeader) || errors.Is(err, syscall.ECONNREFUSED)
}

func (w *topicWatch) startOffsets(ctx context.Context) ([]int64, error) {
	topic, err := w.client.Topic(ctx, w.topic)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		w.trouble(err)
		return nil, nil // all that it will ever hold is new
	}
	if err != nil {
		return nil, err
	}
	offsets, err := w.client.Offsets(ctx, topic, kafkaio.LogStart)
	if err != nil {
		return nil, err
	}
	ends, err := w.client.Offsets(ctx, topic, kafkaio.LogEnd)
	if err != nil {
		return nil, err
	}
	notice := "Watching " + w.topic + "."
	for partition, end := range ends {
		if from := end - int64(w.last); !w.fromBeginning && from > offsets[partition] {
			offsets[partition] = from
			notice = "Watching " + w.topic + ". It has older records, which --from-beginning shows."
		}
	}
	w.notify(notice)
	return offsets, nil
}

func (w *topicWatch) trouble(err error) {
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		w.notify("Waiting for the topic " + w.topic + ", which does not exist yet.")
	} else {
		w.notify("Waiting for Kafka: " + err.Error())
	}
}

// notify says a thing once, however often it is retried.
func (w *topicWatch) notify(notice string) {
	if notice != w.lastNotice {
		w.lastNotice = notice
		w.cmd.PrintErrln(notice)
	}
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const fileProgressEvery = 2 * time.Second

// A fileLoad is one run of send --file.
type fileLoad struct {
	cmd      *cobra.Command
	settings settings.Settings
	sender   *requestSender

	sent, refused int
	// otherTopics are those beyond the first that cancels have gone to.
	otherTopics []string
	// doneThrough is the last line up to which all are sent or reported.
	doneThrough int
}

func sendFile(cmd *cobra.Command, s settings.Settings, flags *requestFlags, defaults kafka.Message) error {
	input, err := flags.openFile()
	if err != nil {
		return err
	}
	defer input.Close()
	sender, err := newRequestSender(cmd.Context(), s, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer sender.close()

	load := fileLoad{cmd: cmd, settings: s, sender: sender}
	err = load.run(cmd.Context(), input, defaults)
	if _, printErr := fmt.Fprintf(cmd.OutOrStdout(), "Sent %s to %s\n", counted(load.sent, "request"), load.destinations()); err == nil {
		err = printErr
	}
	if err == nil && load.refused > 0 {
		err = fmt.Errorf("%s not sent", counted(load.refused, "bad line"))
	}
	return err
}

func (l *fileLoad) run(ctx context.Context, input io.Reader, defaults kafka.Message) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := files.ReadAhead(ctx, files.Requests(input, defaults))
	progress := time.NewTicker(fileProgressEvery)
	defer progress.Stop()
	for reported := 0; ; {
		select {
		case batch, more := <-batches:
			if !more {
				return l.interruption(ctx)
			}
			if err := cmp.Or(l.send(ctx, batch.Lines), batch.Err); err != nil {
				return err
			}
		case <-progress.C:
			if l.doneThrough > reported {
				reported = l.doneThrough
				l.cmd.PrintErrf("%d sent, %d refused, at line %d\n", l.sent, l.refused, reported)
			}
		case <-ctx.Done():
			return l.interruption(ctx)
		}
	}
}

func (l *fileLoad) interruption(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("interrupted; nothing after line %d was sent", l.doneThrough)
}

func (l *fileLoad) send(ctx context.Context, batch []files.Line) error {
	var records []kafka.Message
	var requests []delay.Request
	var numbers []int
	now := time.Now()
	for _, line := range batch {
		if line.Err != nil {
			l.refuse(line.Number, line.Err)
		} else if request, err := admin.Check(l.settings, line.Record, now); err != nil {
			l.refuse(line.Number, err)
		} else {
			records, requests, numbers = append(records, line.Record), append(requests, request), append(numbers, line.Number)
		}
	}
	messages := l.sender.sendMany(ctx, records, requests)
	if messages == nil && ctx.Err() != nil {
		return l.interruption(ctx)
	}

	var failure error
	for i, message := range messages {
		switch {
		case message.Err == nil:
			l.count(message.Topic)
		case kafkaio.Judge(message.Err) == kafkaio.Refused:
			l.refuse(numbers[i], message.Err)
		case failure == nil:
			failure = fmt.Errorf("line %d: %w\nEarlier lines are done, lines %[1]d to %[3]d may be partly sent, and no later one is",
				numbers[i], message.Err, numbers[len(numbers)-1])
		}
	}
	if len(batch) > 0 {
		l.doneThrough = batch[len(batch)-1].Number
	}
	return failure
}

func (l *fileLoad) count(topic string) {
	if l.sent++; topic != l.sender.topic && !slices.Contains(l.otherTopics, topic) {
		l.otherTopics = append(l.otherTopics, topic)
	}
}

func (l *fileLoad) destinations() string {
	return strings.Join(append([]string{l.sender.topic}, l.otherTopics...), ", ")
}

func (l *fileLoad) refuse(line int, cause error) {
	l.refused++
	l.cmd.PrintErrf("line %d: %v\n", line, cause)
}

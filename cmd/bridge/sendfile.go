package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/jsonlines"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const fileProgressEvery = 2 * time.Second

// A fileLoad is one run of send --file.
type fileLoad struct {
	cmd      *cobra.Command
	settings settings.Settings
	sender   *requestSender

	sent, refused int
	// doneThrough is the last line up to which all are sent or reported.
	doneThrough int
}

func sendFile(cmd *cobra.Command, s settings.Settings, flags *requestFlags, defaults kafka.Message) error {
	input, err := flags.openFile()
	if err != nil {
		return err
	}
	defer input.Close()
	sender, err := newRequestSender(cmd.Context(), s)
	if err != nil {
		return err
	}
	defer sender.close()

	load := fileLoad{cmd: cmd, settings: s, sender: sender}
	err = load.run(cmd.Context(), input, defaults)
	if _, printErr := fmt.Fprintf(cmd.OutOrStdout(), "Sent %s to %s\n", counted(load.sent, "request"), sender.topic); err == nil {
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
	// Reading goes on beside publishing, and a blocked read cannot hold up a signal.
	batches := make(chan []jsonlines.Line)
	var readErr error
	go func() {
		defer close(batches)
		for batch, err := range jsonlines.Requests(input, defaults) {
			readErr = err
			select {
			case batches <- batch:
			case <-ctx.Done():
				return
			}
		}
	}()

	progress := time.NewTicker(fileProgressEvery)
	defer progress.Stop()
	for reported := 0; ; {
		select {
		case batch, more := <-batches:
			if !more {
				return cmp.Or(readErr, l.interruption(ctx))
			}
			if err := l.send(ctx, batch); err != nil {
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

func (l *fileLoad) send(ctx context.Context, batch []jsonlines.Line) error {
	var messages []broker.Message
	var numbers []int
	now := time.Now()
	for _, line := range batch {
		if line.Err != nil {
			l.refuse(line.Number, line.Err)
		} else if request, err := checkRequest(l.settings, line.Record, now); err != nil {
			l.refuse(line.Number, err)
		} else {
			messages, numbers = append(messages, l.sender.message(line.Record, request.ID)), append(numbers, line.Number)
		}
	}
	// A batch in flight is finished even after a signal, so that the place to resume is known.
	l.sender.publisher.Stream(context.WithoutCancel(ctx), messages, func([]int) {})

	var failure error
	for i, message := range messages {
		switch {
		case message.Err == nil:
			l.sent++
		case broker.Judge(message.Err) == broker.Refused:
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

func (l *fileLoad) refuse(line int, cause error) {
	l.refused++
	l.cmd.PrintErrf("line %d: %v\n", line, cause)
}

// counted gives "1 request" or "2 requests".
func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/settings"
)

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send",
		Short: "Schedule a message, or a file of them",
		Long: `Schedule a message by writing a request to the first of BRIDGE_REQUEST_TOPICS.

A flag such as --for sets the header delay-for. The request is checked first, and one that the
bridge would refuse is not sent (status 2). With no --value, the value is standard input byte for
byte, or null if that is a terminal.

With --file, each line is a JSON object whose fields are named like the flags, and the flags are
the lines' defaults. Bad lines are reported by number and the others are sent (status 1).`,
		Example: `  bridge send --target reminders --for 5s --value hello
  bridge send --target timeouts --id order-42 --for 30m --key 42 < order.json
  bridge send --target reports --id daily --cron '0 9 * * *' --timezone Europe/Paris --value run
  echo '{"id": "a", "for": "1h", "value": {"user": 7}}' | bridge send --target reminders --file -`,
		Args: cobra.NoArgs,
	}
	flags := addRequestFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := settings.Load()
		if err != nil {
			return err
		}
		record, err := flags.record()
		if err != nil {
			return err
		}
		if flags.file != "" {
			return sendFile(cmd, s, flags, record)
		}
		// Checked before reading, so that a mistake does not wait for a pipe to end.
		request, err := checkRequest(s, record, time.Now())
		if err != nil {
			return withExitCode(exitUsage, err)
		}
		if record.Value == nil && !flags.nullValue && !request.Cancel {
			if record.Value, err = pipedValue(cmd.InOrStdin()); err != nil {
				return fmt.Errorf("read the value: %w", err)
			}
		}
		return sendRequest(cmd, s, record)
	}
	return cmd
}

// pipedValue returns nil if input is a terminal or the null device. It reads
// just enough of an oversized value for that to be refused.
func pipedValue(input io.Reader) ([]byte, error) {
	if file, isFile := input.(*os.File); isFile {
		if info, err := file.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(input, broker.MaxRecordBytes+1))
}

// sendRequest checks and sends one request, and says what it asked for.
func sendRequest(cmd *cobra.Command, s settings.Settings, record kafka.Message) error {
	now := time.Now()
	request, err := checkRequest(s, record, now)
	if err != nil {
		return withExitCode(exitUsage, err)
	}
	sender, err := newRequestSender(cmd.Context(), s)
	if err != nil {
		return err
	}
	defer sender.close()
	source, err := sender.sendOne(cmd.Context(), record, request.ID)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Sent %s: %s\n", source, summarizeRequest(request, now))
	return err
}

func summarizeRequest(request delay.Request, now time.Time) string {
	if request.Cancel {
		return fmt.Sprintf("cancel %q", request.ID)
	}
	subject, due := "a message", "due"
	if request.ID != "" {
		subject = fmt.Sprintf("%q", request.ID)
	}
	if request.Loop != nil {
		due = "a loop first due"
	}
	return fmt.Sprintf("%s for %s, %s %s (%s)", subject, request.Target, due, request.Due.Format(dueLayout), relativeTo(now, request.Due))
}

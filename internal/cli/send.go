package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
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

With --file, each line is a JSON object or a row of CSV, with fields or columns named like the
flags. The flags are the defaults, also for a field that is null or empty; but in JSON, a null or
empty key or value is sent as such.
Bad lines are reported by number and the others are sent (status 1).

Binary data is {"base64": "..."}, and headers is an object or a list of [name, value] pairs. CSV is
UTF-8 or UTF-16, separated by commas, semicolons, tabs or bars. Title lines above its columns' names
are skipped, and a number that a spreadsheet has rounded is refused. Lines with one id take effect
in the file's order, though timestamps decide if the id is pending on another partition. A
cancel-all stops the lines before it, and none after.

A cancel is written where bridge cancel writes it.`,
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
		request, err := admin.Check(s, record, time.Now())
		if err != nil {
			return withExitCode(exitUsage, err)
		}
		if record.Value == nil && !flags.nullValue && !request.Cancel && !request.CancelAll {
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
	return io.ReadAll(io.LimitReader(input, kafkaio.MaxRecordBytes+1))
}

// sendRequest checks and sends one request, and says what it asked for.
func sendRequest(cmd *cobra.Command, s settings.Settings, record kafka.Message) error {
	now := time.Now()
	request, err := admin.Check(s, record, now)
	if err != nil {
		return withExitCode(exitUsage, err)
	}
	sender, err := newRequestSender(cmd.Context(), s, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer sender.close()
	source, err := sender.sendOne(cmd.Context(), record, request)
	if err != nil {
		return err
	}
	return writeSent(cmd.OutOrStdout(), source, request, now)
}

func writeSent(out io.Writer, source string, request delay.Request, now time.Time) error {
	_, err := fmt.Fprintf(out, "Sent %s: %s\n", source, summarizeRequest(request, now))
	return err
}

func summarizeRequest(request delay.Request, now time.Time) string {
	if request.Cancel {
		return fmt.Sprintf("cancel %q", request.ID)
	}
	if request.CancelAll {
		return fmt.Sprintf("cancel all with the label %q", request.Labels)
	}
	first, exists := admin.FirstOccurrence(request, now)
	if !exists {
		return fmt.Sprintf("ensure %q, which has no occurrence left", request.ID)
	}
	subject, due := "a message", "due"
	if request.ID != "" {
		subject = fmt.Sprintf("%q", request.ID)
	}
	if request.Loop != nil {
		due = "a loop first due"
	}
	return fmt.Sprintf("%s for %s, %s %s (%s)", subject, request.Target, due, first.Due.Format(dueLayout), relativeTo(now, first.Due))
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/parse/doubts"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const mostExplained = 10_000

// An explainer works out what a bridge would do with requests sent at one time.
type explainer struct {
	cmd      *cobra.Command
	settings settings.Settings
	at       time.Time
}

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Show when a request would be due, or why it would be refused",
		Long: `Show when a request would be due, or why it would be refused (status 2).

It takes the flags of send, needs no server and sends nothing. --target may be left out. With
--file it checks every line, and ends with status 1 if any is bad. Warnings, on standard error,
say where another tool would read the request otherwise.`,
		Example: `  bridge explain --every 1s --backoff 2 --times 5
  bridge explain --cron '30 2 * * *' --timezone America/New_York --at 2030-03-09T00:00:00Z
  bridge explain --file reminders.jsonl`,
		Args: cobra.NoArgs,
	}
	flags := addRequestFlags(cmd)
	at := cmd.Flags().String("at", "", "take this `instant` as the request's timestamp (default now)")
	count := cmd.Flags().Int("count", 10, "most occurrences to list")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := settings.Load()
		if err != nil {
			return err
		}
		if *count < 1 || *count > mostExplained {
			return withExitCode(exitUsage, fmt.Errorf("--count must be from 1 to %d", mostExplained))
		}
		e := explainer{cmd: cmd, settings: s, at: time.Now().Truncate(time.Millisecond)}
		if *at != "" {
			zone, _ := timeparse.Zone(string(flags.given("timezone"))) // a bad zone is reported with the request
			if e.at, err = timeparse.AnyInstant([]byte(*at), zone); err != nil {
				return withExitCode(exitUsage, fmt.Errorf("--at %.64q %w", *at, err))
			}
		}
		record, err := flags.record()
		if err != nil {
			return err
		}
		if flags.file != "" {
			return e.explainFile(flags, record)
		}
		return e.explain(record, *count)
	}
	return cmd
}

func (e explainer) explain(record kafka.Message, count int) error {
	request, err := admin.Check(e.settings, record, e.at)
	if refusal, refused := errors.AsType[*delay.Error](err); refused && refusal.Code == delay.CodeMissingHeader {
		// Times can be explained without a target.
		anyTarget := kafka.Header{Key: delay.HeaderTarget, Value: []byte("target")}
		request, err = delay.Parse(append([]kafka.Header{anyTarget}, record.Headers...), e.at)
	}
	if err != nil {
		return withExitCode(exitUsage, err)
	}
	for _, doubt := range doubts.Of(record.Headers) {
		e.cmd.PrintErrln("Warning:", doubt)
	}
	text := fmt.Sprintf("Cancels the schedule %q, if it is pending.\n", request.ID)
	if request.CancelAll {
		text = fmt.Sprintf("Cancels every earlier schedule with the label %q.\n", request.Labels)
	} else if !request.Cancel {
		text = describeSchedule(request, resume.Of(record.Headers), e.at, count)
	}
	_, err = io.WriteString(e.cmd.OutOrStdout(), text)
	return err
}

func (e explainer) explainFile(flags *requestFlags, defaults kafka.Message) error {
	input, err := flags.openFile()
	if err != nil {
		return err
	}
	defer input.Close()
	refused := 0
	for batch, err := range files.Requests(input, defaults) {
		if err := cmp.Or(err, e.cmd.Context().Err()); err != nil {
			return err
		}
		var accepted strings.Builder
		for _, line := range batch {
			request, err := admin.Check(e.settings, line.Record, e.at)
			if err := cmp.Or(line.Err, err); err != nil {
				refused++
				e.cmd.PrintErrf("line %d: %v\n", line.Number, err)
				continue
			}
			for _, doubt := range doubts.Of(line.Record.Headers) {
				e.cmd.PrintErrf("line %d: warning: %s\n", line.Number, doubt)
			}
			fmt.Fprintf(&accepted, "line %d: %s\n", line.Number, summarizeRequest(request, e.at))
		}
		if _, err := io.WriteString(e.cmd.OutOrStdout(), accepted.String()); err != nil {
			return err
		}
	}
	if refused > 0 {
		return errors.New(counted(refused, "bad line"))
	}
	return nil
}

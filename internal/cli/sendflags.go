package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
)

// headerFlags has a flag for each request header, named without delay-.
var headerFlags = []struct{ header, usage string }{
	{delay.HeaderTarget, "`topic` to deliver to"},
	{delay.HeaderFor, "deliver after this `duration`, such as 30s, 1h30m, 7d or 1 month"},
	{delay.HeaderUntil, "deliver at this `instant`, such as 2030-01-31T09:00:00Z"},
	{delay.HeaderID, "`name` by which the schedule can be replaced or cancelled"},
	{delay.HeaderEvery, "repeat with this `duration` between occurrences"},
	{delay.HeaderBackoff, "multiply each wait by this `factor`, or power"},
	{delay.HeaderMaxInterval, "longest wait under --backoff, a `duration` (default 24h)"},
	{delay.HeaderCron, "repeat by this cron `expression`, such as '0 9 * * MON-FRI'"},
	{delay.HeaderTimezone, "IANA `zone` of --cron, of months, and of instants with no offset"},
	{delay.HeaderTimes, "`count` of occurrences in all (default no end)"},
	{delay.HeaderEnd, "no occurrence after this `instant`"},
	{delay.HeaderMissed, "`rule` for overdue occurrences: once or all"},
	{delay.HeaderJitter, "put off each delivery by up to this `duration`"},
	{delay.HeaderUniqueFor, "for this `duration`, ignore later schedules for --id that also have this flag"},
	{delay.HeaderExpireAfter, "make a dead letter of what cannot go within this `duration` of its time"},
	{delay.HeaderLabel, "`labels` under which to list and cancel it with others, separated by commas"},
	{delay.HeaderPartition, "target partition `number` (default by key)"},
	{delay.HeaderAction, "`verb`: schedule (the default), ensure, cancel or cancel-all"},
}

func flagOfHeader(header string) string { return strings.TrimPrefix(header, "delay-") }

// requestFlags are the flags that send and explain share. Values go into the
// headers as typed, so the flags take whatever the headers do.
type requestFlags struct {
	cmd       *cobra.Command
	headers   []string
	nullValue bool
	file      string
}

func addRequestFlags(cmd *cobra.Command) *requestFlags {
	f, flags := &requestFlags{cmd: cmd}, cmd.Flags()
	flags.SortFlags = false
	for _, flag := range headerFlags {
		flags.String(flagOfHeader(flag.header), "", flag.usage)
	}
	flags.String("key", "", "the message's key, as `text` (default null)")
	flags.String("value", "", "the message's value, as `text` (default standard input)")
	flags.BoolVar(&f.nullValue, "null-value", false, "send a null value")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a header, as `name=value`, or name alone for a null value")
	flags.StringVar(&f.file, "file", "", "read a request from each line of this JSON Lines or CSV `file`; - is standard input")
	cmd.MarkFlagsMutuallyExclusive("value", "null-value")
	return f
}

// given returns nil for a flag that was left out, and so keeps null and empty apart.
func (f *requestFlags) given(name string) []byte {
	flag := f.cmd.Flags().Lookup(name)
	if !flag.Changed {
		return nil
	}
	return append([]byte{}, flag.Value.String()...)
}

func (f *requestFlags) record() (kafka.Message, error) {
	record := kafka.Message{Key: f.given("key"), Value: f.given("value")}
	for _, text := range f.headers {
		name, value, hasValue := strings.Cut(text, "=")
		// curl's "name: value" would otherwise become a name with a null value.
		if name == "" || strings.Contains(name, ": ") {
			return record, withExitCode(exitUsage, fmt.Errorf("--header %.64q is not name=value", text))
		}
		header := kafka.Header{Key: name}
		if hasValue {
			header.Value = append([]byte{}, value...)
		}
		record.Headers = append(record.Headers, header)
	}
	for _, flag := range headerFlags {
		if value := f.given(flagOfHeader(flag.header)); value != nil {
			record.Headers = append(record.Headers, kafka.Header{Key: flag.header, Value: value})
		}
	}
	return record, nil
}

// openFile opens --file.
func (f *requestFlags) openFile() (io.ReadCloser, error) { return openInput(f.cmd, f.file) }

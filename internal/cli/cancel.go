package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// bareWait is what --wait has when it is given with no value.
const bareWait = "10s"

type cancelFlags struct {
	id                    idArgument
	label, wait, revision string
	asJSON                bool
}

func newCancelCommand() *cobra.Command {
	var f cancelFlags
	cmd := &cobra.Command{
		Use:   "cancel ID | --label LABEL",
		Short: "Cancel a schedule by its id, or all that have a label",
		Long: `Cancel a schedule by writing a cancel to the partition that holds its request, stored or still
unread. For an id that is not pending, it goes to the first of BRIDGE_REQUEST_TOPICS, by the id's
hash. So it does, with a warning, if the bridge's Redis cannot be read or too much is unread.

It stops every occurrence that is due 1 s or more after the cancel can be read in Kafka. An unknown
or finished id is no error. Put -- before an id that starts with a dash.

With --wait, the exit status says what the cancel did:
  0  cancelled: the message is never delivered
  3  not-pending: it came too late, or the id is unknown
  5  uncertain: a fault hides whether it was in time
  6  the cancel is sent, and the wait ran out`,
		Example: `  bridge cancel order-42
  bridge cancel order-42 --wait 5s
  bridge cancel --label user:42`,
		Args:              f.checkArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	cmd.Flags().StringVar(&f.label, "label", "", "cancel every schedule that has this `label`")
	cmd.Flags().StringVar(&f.wait, "wait", "", "wait for the result, for this `duration` of up to a minute")
	cmd.Flags().Lookup("wait").NoOptDefVal = bareWait
	cmd.Flags().StringVar(&f.revision, "revision", "", "cancel only if the schedule still has this `revision`, which get --json shows")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	f.id.addTo(cmd)
	return cmd
}

func (f *cancelFlags) checkArgs(cmd *cobra.Command, args []string) error {
	switch {
	case cmd.Flags().Changed("label") && len(args) > 0:
		return errors.New("give an id or --label, not both")
	case cmd.Flags().Changed("label"):
		for _, other := range []string{"wait", "revision", "base64"} {
			if cmd.Flags().Changed(other) {
				return fmt.Errorf("--%s is for one id, so leave it out with --label", other)
			}
		}
		return nil
	case len(args) == 2 && f.wait == bareWait && isWait(args[0]) != isWait(args[1]):
		return nil // a flag whose value may be left out takes one only after =, which few would guess
	}
	return cobra.ExactArgs(1)(cmd, args)
}

func isWait(text string) bool {
	_, err := timeparse.Duration(text)
	return err == nil
}

func (f *cancelFlags) run(cmd *cobra.Command, args []string) (err error) {
	if len(args) == 2 {
		f.wait, args = args[slices.IndexFunc(args, isWait)], slices.DeleteFunc(slices.Clone(args), isWait)
	}
	var id string
	if len(args) == 0 {
		_, err = delay.CancelAll(f.label)
	} else if id, err = f.id.read(args[0]); err == nil {
		_, err = delay.Message{ID: id}.Cancel()
	}
	var wait time.Duration
	if err == nil && cmd.Flags().Changed("wait") {
		wait, err = admin.ParseWait(f.wait)
	}
	if err == nil && cmd.Flags().Changed("revision") && f.revision == "" {
		err = admin.ErrEmptyRevision
	}
	if err != nil {
		return withExitCode(exitUsage, err)
	}
	return operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
		if _, err := findRequestTopic(cmd.Context(), d.kafka, d.settings.RequestTopics[0]); err != nil {
			return err
		}
		if d.OutwaitElections(); id == "" {
			return f.cancelAll(cmd, d)
		}
		return f.cancel(cmd, d, id, wait)
	})(cmd, nil)
}

func (f *cancelFlags) cancelAll(cmd *cobra.Command, d *deployment) error {
	receipt, err := d.CancelAll(cmd.Context(), f.label)
	switch {
	case err != nil:
		return err
	case f.asJSON:
		return writeJSONLines(cmd.OutOrStdout(), receipt)
	}
	return writeSent(cmd.OutOrStdout(), receipt.Source, delay.Request{CancelAll: true, Labels: receipt.Label}, time.Now())
}

// cancel needs Redis only for a revision. Otherwise its absence is a warning.
func (f *cancelFlags) cancel(cmd *cobra.Command, d *deployment, id string, wait time.Duration) (err error) {
	ctx := cmd.Context()
	if f.revision != "" {
		if err := d.requireOwnStore(ctx); err != nil {
			return err
		}
	}
	var watch *admin.Watch
	if wait > 0 {
		watch = d.WatchResult(ctx, id)
	}
	var verdict admin.Verdict
	if verdict.Receipt, err = d.Cancel(ctx, id, f.revision); err != nil {
		return err
	}
	if !f.asJSON {
		err = writeSent(cmd.OutOrStdout(), verdict.Source, delay.Request{Cancel: true, ID: id}, time.Now())
	}
	if verdict.Warning == "" && f.revision == "" {
		if doubt := doubtStore(ctx, d); doubt != nil {
			verdict.Warning = fmt.Sprint("The cancel may not be beside its schedule: ", doubt)
		}
	}
	if verdict.Warning != "" {
		cmd.PrintErrln("bridge: warning:", terminalProse(verdict.Warning))
	}
	if watch != nil {
		verdict = watch.Await(ctx, verdict.Receipt, wait)
	}
	if f.asJSON {
		err = writeJSONLines(cmd.OutOrStdout(), verdict)
	}
	if err != nil || watch == nil {
		return err
	}
	return f.report(cmd, &verdict)
}

func (f *cancelFlags) report(cmd *cobra.Command, v *admin.Verdict) error {
	switch v.Result {
	case delay.EventCancelled:
		if !f.asJSON {
			fmt.Fprintf(cmd.OutOrStdout(), "cancelled in time: it was due at %s, and will not be delivered to %s\n", v.Event.Due, terminalProse(v.Event.Target))
		}
		return nil
	case delay.EventNotPending:
		return withExitCode(exitNotFound, errors.New("not-pending: the cancel came too late, or the id is unknown; bridge history says which"))
	case delay.EventUncertain:
		return withExitCode(exitUncertain, errors.New("uncertain: a fault hides whether the cancel was in time"))
	default:
		return withExitCode(exitNoResult, errors.New(terminalProse(v.Warning)))
	}
}

package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// applyBatch is how many requests one write has.
const applyBatch = 500

// Verb says what applying a file does about one id.
type Verb string

// The verbs.
const (
	Add       Verb = "add"
	Change    Verb = "change"
	Remove    Verb = "remove"
	Unchanged Verb = "unchanged"
	// Over is a line that has no occurrence left, and nothing pending to remove.
	Over Verb = "over"
	// Extra is a schedule that has the label and is not in the file, and is not pruned.
	Extra Verb = "extra"
	// Bad is a line that cannot be used.
	Bad Verb = "bad"
)

// Step is what applying a file does about one id, or one bad line.
type Step struct {
	Verb Verb  `json:"action"`
	ID   Bytes `json:"id,omitempty"`
	Line int   `json:"line,omitempty"`
	// Differences names the parts of a schedule that change.
	Differences []string `json:"differences,omitempty"`
	Due         Instant  `json:"due,omitempty"`
	// Source is that of the request, once it is sent, and Warning why that may not be beside its schedule.
	Source  string `json:"source,omitempty"`
	Warning string `json:"warning,omitempty"`
	Error   *Error `json:"error,omitempty"`

	record  kafka.Message
	request delay.Request
}

// Sends reports whether the step takes a request.
func (s *Step) Sends() bool { return s.Verb == Add || s.Verb == Change || s.Verb == Remove }

// Application is the steps that make the schedules with a label match a file.
type Application struct {
	Steps []Step
	// Unpruned says why nothing is pruned, though that was asked for.
	Unpruned string
}

// PlanApply compares a file of requests with what is pending, once intake has caught up. It changes nothing.
func (a *Admin) PlanApply(ctx context.Context, file io.Reader, label string, prune bool, waiting func(unread int64)) (plan Application, err error) {
	if label, err = checkLabel(label); err != nil {
		return plan, err
	}
	lines := make(map[string]int)
	for batch, err := range files.Requests(file, kafka.Message{}) {
		if err != nil {
			return plan, err
		}
		for _, line := range batch {
			plan.Steps = append(plan.Steps, a.readStep(line, label, lines))
		}
	}
	switch {
	case prune && len(plan.Steps) == 0:
		plan.Unpruned = "the file is empty; to remove them all, use bridge cancel --label"
	case prune && slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Verb == Bad }):
		plan.Unpruned = "the file has a bad line"
	}

	logs, err := a.requestLogs(ctx)
	if err == nil {
		_, err = a.catchUp(ctx, logs, waiting)
	}
	for i := 0; err == nil && i < len(plan.Steps); i++ {
		if plan.Steps[i].Verb != Bad {
			err = a.compare(ctx, &plan.Steps[i])
		}
	}
	for page, more := (Page{}), true; err == nil && more; more = page.Cursor != "" {
		page, err = a.List(ctx, Filter{Label: label}, page.Cursor, MaxLimit)
		for _, s := range page.Schedules {
			if lines[string(s.ID)] == 0 {
				plan.Steps = append(plan.Steps, strayStep(&s, prune && plan.Unpruned == ""))
			}
		}
	}
	return plan, err
}

// readStep notes each id's line.
func (a *Admin) readStep(line files.Line, label string, lines map[string]int) Step {
	step, err := Step{Line: line.Number}, line.Err
	if err == nil {
		step.record, err = asEnsure(line.Record, label)
	}
	if err == nil {
		step.request, err = Check(a.settings, step.record, time.Now())
	}
	if id := step.request.ID; id != "" && lines[id] == 0 {
		step.ID, lines[id] = Bytes(id), line.Number
	} else if err == nil {
		step.ID, err = Bytes(id), fmt.Errorf("line %d has the same id; keep one of them", lines[id])
	}
	if err != nil {
		if step.Verb, step.Error = Bad, Explain(err); step.Error.Code == CodeUnavailable {
			step.Error.Code = CodeBadRequest
		}
	}
	return step
}

// asEnsure adds the label to a request's own.
func asEnsure(record kafka.Message, label string) (kafka.Message, error) {
	record.Headers = slices.Clip(record.Headers)
	if action := timeparse.Trim(lastHeader(record.Headers, delay.HeaderAction)); len(action) == 0 || bytes.EqualFold(action, []byte("schedule")) {
		record.Headers = append(record.Headers, kafka.Header{Key: delay.HeaderAction, Value: []byte("ensure")})
	}
	request, err := delay.Parse(record.Headers, time.Now())
	switch {
	case err != nil:
		return record, err
	case request.Cancel, request.CancelAll:
		return record, errors.New("a cancel has no place here; take the schedule's line out, and use --prune")
	case request.UniqueFor > 0:
		return record, errors.New("unique-for would have a change to this line ignored; remove it, since applying twice is safe without it")
	}
	record.Headers = append(record.Headers, kafka.Header{Key: delay.HeaderLabel, Value: []byte(request.Labels + "," + label)})
	return record, nil
}

// compare gives a step the verb that its ensure would amount to.
func (a *Admin) compare(ctx context.Context, step *Step) error {
	found, err := a.store.Lookup(ctx, step.request.ID)
	if found.Closed {
		return errBeingRebuilt
	} else if err != nil {
		return err
	}
	pending := found.Entry != nil && found.Entry.Kind == entry.Schedule
	if pending {
		if step.Differences = differences(&found.Entry.Entry, step.record); len(step.Differences) == 0 {
			step.Verb, step.Due = Unchanged, Instant(found.Entry.Due)
			return nil
		}
	}
	switch first, lasts := FirstOccurrence(step.request, time.UnixMilli(found.Now)); {
	case lasts && pending:
		step.Verb, step.Due = Change, Instant(first.Due.UnixMilli())
	case lasts:
		step.Verb, step.Due = Add, Instant(first.Due.UnixMilli())
	case pending:
		step.Verb = Remove
	default:
		step.Verb = Over
	}
	return nil
}

func strayStep(s *Summary, prune bool) Step {
	step := Step{Verb: Extra, ID: s.ID, Due: s.Due}
	if prune {
		step.Verb, step.request = Remove, delay.Request{Cancel: true, ID: string(s.ID)}
		step.record, _ = delay.Message{ID: string(s.ID), Key: s.ID}.Cancel() // a stored id is a valid one
	}
	return step
}

// Apply sends the steps' requests, each beside its schedule, and gives each step a Source or an Error.
// A line that Kafka does not take is as bad as one that cannot be read, so pruning then stops too.
func (a *Admin) Apply(ctx context.Context, plan *Application) {
	var ensures, cancels []*Step
	for i := range plan.Steps {
		if step := &plan.Steps[i]; step.request.Cancel && step.Sends() {
			cancels = append(cancels, step)
		} else if step.Sends() {
			ensures = append(ensures, step)
		}
	}
	a.sendSteps(ctx, ensures)
	if len(cancels) == 0 || !slices.ContainsFunc(ensures, func(s *Step) bool { return s.Error != nil }) {
		a.sendSteps(ctx, cancels)
		return
	}
	plan.Unpruned = "a line could not be sent"
	for _, step := range cancels {
		step.Verb = Extra
	}
}

func (a *Admin) sendSteps(ctx context.Context, steps []*Step) {
	locator := a.NewLocator()
	for batch := range slices.Chunk(steps, applyBatch) {
		var messages []kafkaio.Message
		var placed []*Step
		for _, step := range batch {
			to, doubt, err := locator.placeOrFail(ctx, step.request)
			if err != nil {
				step.Error = Explain(err)
				continue
			}
			step.Warning = warningOf(doubt)
			messages, placed = append(messages, a.address(to.Spell(step.record, step.request.ID), to)), append(placed, step)
		}
		a.write(ctx, messages)
		for i, step := range placed {
			var err error
			if step.Source, err = outcome(&messages[i]); err != nil {
				step.Error, step.Warning = Explain(err), ""
			}
		}
	}
}

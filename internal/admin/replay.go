package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// replayBatchBytes bounds the letters that are held in memory.
const replayBatchBytes = 4 << 20

// Replay names dead letters to send to the request topic again.
type Replay struct {
	Letters []LetterRef `json:"letters"`
	// Headers replace those of the same name in each letter. A null value removes a header.
	Headers []Header `json:"headers"`
	// SkipReplayed leaves out the letters that are not open, which makes the call safe to repeat.
	SkipReplayed bool `json:"skip_replayed"`
}

// Replayed is what became of one letter: it has a Source or an Error, or was Skipped.
type Replayed struct {
	LetterRef
	Source  string `json:"source,omitempty"`
	Error   *Error `json:"error,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
	// State is that of a letter that was sent or skipped, and Warning why a sent one may not arrive or is not recorded as replayed.
	State   LetterState `json:"state,omitempty"`
	Warning string      `json:"warning,omitempty"`
}

// Replay sends each letter that would now be accepted, and returns results in the order asked. It
// fails as a whole only if nothing was sent.
func (a *Admin) Replay(ctx context.Context, r Replay) ([]Replayed, error) {
	if err := r.checkCorrections(); err != nil {
		return nil, err
	}
	job := replayJob{
		Admin: a, Replay: r, locator: a.NewLocator(), sources: make(map[string]topicLog),
		results: make(map[LetterRef]Replayed, len(r.Letters)), sentIDs: make(map[string]LetterRef),
	}
	var readErr error
	// In the topic's order, so that requests for one key keep theirs.
	if err := a.withLetters(ctx, r.Letters, func(log *topicLog, refs []LetterRef) error {
		if job.log, job.unrecorded = log, explainStateTopic(a.handled.Open(ctx)); job.unrecorded != nil && r.SkipReplayed {
			return job.unrecorded
		}
		readErr = a.readLetters(ctx, log, refs, func(letter Letter) { job.add(ctx, &letter) })
		job.flush(ctx)
		return nil
	}); err != nil {
		return nil, err
	}

	results := make([]Replayed, len(r.Letters))
	for i, ref := range r.Letters {
		var read bool
		if results[i], read = job.results[ref]; !read {
			results[i] = Replayed{LetterRef: ref, Error: Explain(cmp.Or(readErr, noSuchLetter(ref)))}
		}
	}
	return results, nil
}

type replayJob struct {
	*Admin
	Replay
	log     *topicLog
	locator *Locator
	// unread and sources, the request topics, are read when a letter first needs them.
	unread  *unreadRequests
	sources map[string]topicLog
	results map[LetterRef]Replayed
	// sentIDs has the last letter that was sent as a schedule of each id.
	sentIDs map[string]LetterRef
	// unrecorded is why the letters' states cannot be written.
	unrecorded error

	batch      []replayItem
	batchBytes int
}

// replayItem is a letter with its request, or with why it has none.
type replayItem struct {
	letter  *LetterSummary
	id      string
	message kafkaio.Message
	// doubt is why a cancel may not be beside its schedule.
	doubt, err error
}

func (j *replayJob) add(ctx context.Context, letter *Letter) {
	message := kafka.Message{Key: letter.Key, Value: letter.Value, Headers: corrected(letter.Headers, j.Headers)}
	request, err := j.admit(ctx, letter, message)
	var to Place
	var doubt error
	if err == nil {
		to, doubt, err = j.placeOf(ctx, letter, request)
	}
	j.batch = append(j.batch, replayItem{new(letter.LetterSummary), request.ID, j.address(to.Spell(message, request.ID), to), doubt, err})
	record := kafkaio.Record{Key: message.Key, Value: message.Value, Headers: message.Headers}
	if j.batchBytes += record.Size(); j.batchBytes >= replayBatchBytes {
		j.flush(ctx)
	}
}

// placeOf sends a schedule where its producer would, and a cancel where every cancel of ours goes.
func (j *replayJob) placeOf(ctx context.Context, letter *Letter, request delay.Request) (to Place, doubt, err error) {
	if request.Cancel {
		return j.locator.placeOrFail(ctx, request)
	}
	topic, _, _ := strings.Cut(letter.Source, "/")
	if !slices.Contains(j.settings.RequestTopics, topic) {
		topic = j.settings.RequestTopics[0]
	}
	return Place{Topic: topic, Partition: kafkaio.ByKey}, nil, nil
}

func (j *replayJob) flush(ctx context.Context) {
	letters := make([]*LetterSummary, len(j.batch))
	for i, item := range j.batch {
		letters[i] = item.letter
	}
	if !j.SkipReplayed || len(letters) == 0 {
		j.sendBatch(ctx, unlockedPatience)
	} else if err := j.withLettersLocked(ctx, func() error {
		err := j.fillStates(ctx, letters, true)
		if err == nil {
			j.sendBatch(ctx, lockedPatience)
		}
		return err
	}); err != nil {
		for _, l := range letters {
			j.results[l.LetterRef] = Replayed{LetterRef: l.LetterRef, Error: Explain(err)}
		}
	}
	j.batch, j.batchBytes = nil, 0
}

// sendBatch records a letter only once it is sent, so that a crash between the two loses nothing.
func (j *replayJob) sendBatch(ctx context.Context, recordPatience time.Duration) {
	var messages []kafkaio.Message
	var tried []replayItem
	var sent []*LetterSummary
	for _, item := range j.batch {
		switch ref := item.letter.LetterRef; {
		case j.SkipReplayed && item.letter.State != LetterOpen:
			j.results[ref] = Replayed{LetterRef: ref, Skipped: true, State: item.letter.State}
		case item.err != nil:
			j.results[ref] = Replayed{LetterRef: ref, Error: Explain(item.err)}
		default:
			messages, tried = append(messages, item.message), append(tried, item)
		}
	}
	j.write(ctx, messages)
	for i, item := range tried {
		l := item.letter
		if source, err := outcome(&messages[i]); err != nil {
			j.results[l.LetterRef] = Replayed{LetterRef: l.LetterRef, Error: Explain(err)}
		} else {
			j.results[l.LetterRef], sent = Replayed{LetterRef: l.LetterRef, Source: source, State: LetterReplayed, Warning: warningOf(item.doubt)}, append(sent, l)
			j.noteID(item)
		}
	}
	err := j.unrecorded
	if err == nil {
		err = j.record(ctx, j.log, sent, LetterReplayed, recordPatience)
	}
	for i := 0; err != nil && i < len(sent); i++ {
		result := j.results[sent[i].LetterRef]
		result.State, result.Warning = LetterUnknown, joinWarnings(result.Warning, "It is sent, but not recorded as replayed: "+err.Error())
		j.results[result.LetterRef] = result
	}
}

// noteID keeps a replay from passing for the delivery of every letter, when several have one id.
func (j *replayJob) noteID(sent replayItem) {
	if earlier, found := j.sentIDs[sent.id]; found && sent.id != "" {
		result := j.results[earlier]
		result.Warning = joinWarnings(result.Warning, "A later letter of this replay has the same delay-id, and takes its place unless it has gone by then")
		j.results[earlier] = result
	}
	j.sentIDs[sent.id] = sent.letter.LetterRef
}

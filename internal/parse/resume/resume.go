// Package resume is the value of the header delay-resume, by which bridge import says what plain
// headers cannot. Requests outlive releases, so a spelling that is read once is read for ever.
package resume

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// Header is the header's name.
const Header = "delay-resume"

// Kind is what a request brings back.
type Kind string

// The kinds.
const (
	Schedule Kind = "schedule"
	// Letter is a dead letter that had yet to reach its topic.
	Letter Kind = "letter"
	// Skipped is a schedule that the import left out, and that a repeat of it must leave out too.
	Skipped Kind = "skipped"
	// Window is an open window of delay-unique-for, which ends at delay-until.
	Window Kind = "window"
)

// KeptPrefix goes before the name of a message's own header where intake would read or drop it.
// Only dead letters and messages from etf1 topics have such headers.
const KeptPrefix = "delayed-kept-"

// maxNumber is what a stored time can hold, and keeps the arithmetic on runs from overflowing.
const maxNumber = 1<<48 - 1

// Origin is the request that first made a schedule.
type Origin struct {
	Source    string // topic/partition/offset
	Requested int64  // its timestamp, in Unix milliseconds
}

// State is a parsed value. A Window has only its Kind.
type State struct {
	Kind Kind
	Origin
	Run int64
	// AfterWait says that the loop's first occurrence used up its first wait.
	AfterWait bool
	ETF1      bool
}

// OnlyOpensWindow reports whether the request leaves its id's schedule alone.
func (s State) OnlyOpensWindow() bool { return s.Kind == Window || s.Kind == Skipped }

// String spells the value, as in "schedule source=requests/3/1207 requested=1896080400000 run=5".
func (s State) String() string {
	text := string(s.Kind)
	if s.Kind == Window {
		return text
	}
	text += " source=" + s.Source + " requested=" + strconv.FormatInt(s.Requested, 10)
	if s.Run != 1 {
		text += " run=" + strconv.FormatInt(s.Run, 10)
	}
	if s.AfterWait {
		text += " after-wait"
	}
	if s.ETF1 {
		text += " etf1"
	}
	return text
}

var (
	sourceForm = regexp.MustCompile(`^[\w.-]+/\d+/\d+$`)

	wordsOf = map[Kind][]string{
		Schedule: {"source", "requested", "run", "after-wait", "etf1"},
		Letter:   {"source", "requested"},
		Skipped:  {"source", "requested"},
		Window:   {},
	}
)

// IsSource reports whether text can be a delayed-source.
func IsSource(text string) bool {
	const longest = 249 + 1 + 5 + 1 + 19
	return len(text) <= longest && sourceForm.MatchString(text)
}

// Of returns what the headers of a request that delay.Parse has accepted say, or the zero State.
func Of(headers []kafka.Header) State {
	for _, h := range slices.Backward(headers) {
		if len(h.Key) == len(Header) && strings.ReplaceAll(strings.ToLower(h.Key), "_", "-") == Header {
			state, _ := Parse(string(timeparse.Trim(h.Value))) // it fails only if the value is empty
			return state
		}
	}
	return State{}
}

// Parse is the inverse of String. Its error continues a sentence about the value.
func Parse(text string) (State, error) {
	kind, rest, _ := strings.Cut(text, " ")
	s := State{Kind: Kind(kind), Run: 1, Origin: Origin{Requested: -1}}
	words, known := wordsOf[s.Kind]
	if !known {
		return State{}, errors.New("does not start with schedule, letter, skipped or window")
	}
	for word := range strings.FieldsSeq(rest) {
		name, value, _ := strings.Cut(word, "=")
		if !slices.Contains(words, name) || !s.set(name, value) {
			return State{}, fmt.Errorf("has %.40q, which cannot be read", word)
		}
	}
	if s.Kind == Window {
		return State{Kind: Window}, nil
	}
	if s.Source == "" || s.Requested < 0 {
		return State{}, errors.New("lacks source or requested")
	}
	return s, nil
}

func (s *State) set(name, value string) (ok bool) {
	switch name {
	case "source":
		s.Source, ok = value, IsSource(value)
	case "requested":
		s.Requested, ok = number(value, 0)
	case "run":
		s.Run, ok = number(value, 1)
	case "after-wait":
		s.AfterWait, ok = true, value == ""
	case "etf1":
		s.ETF1, ok = true, value == ""
	}
	return ok
}

func number(text string, least int64) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && least <= n && n <= maxNumber
}

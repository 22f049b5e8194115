package shard

import (
	"fmt"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// JournalPosition is a place in a shard's partition of the journal. The zero value is the start of any journal.
type JournalPosition struct {
	// Topic tells the journal from an earlier one of the same name.
	Topic  entry.TopicTag
	Offset int64
}

// MarshalText gives the form that Redis and a snapshot's manifest hold, which is empty for the zero value.
func (p JournalPosition) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p JournalPosition) String() string {
	if p == (JournalPosition{}) {
		return ""
	}
	return fmt.Sprintf("%s %d", p.Topic, p.Offset)
}

// UnmarshalText takes what it cannot read for the start, which only makes a replay longer.
func (p *JournalPosition) UnmarshalText(text []byte) error {
	var tag string
	var offset int64
	_, _ = fmt.Sscan(string(text), &tag, &offset)
	*p = JournalPosition{}
	if source, err := entry.ParseSource(tag + ".0"); err == nil {
		*p = JournalPosition{source.Topic, offset}
	}
	return nil
}

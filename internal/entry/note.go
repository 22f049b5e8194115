package entry

import (
	"github.com/twmb/franz-go/pkg/kbin"
)

// A note is what intake tells a shard's owner of a cancel, a replacement or an ignored request, for the owner
// alone knows whether a message had gone. It is stored as a schedule of the request that gave rise to it, which gives it
// marks, the journal and snapshots. delaystore/lua/notes.lua makes it, and doc.go has its bytes.

const (
	// NotesTarget is the target of a note. No topic has such a name.
	NotesTarget = "+events"
	// NoteWait is how long after its request a note is due. By then every partition is read past a cancel that found nothing.
	// Other notes go sooner, but have the same time, since a replay may give another kind and a mark has to hold for both.
	NoteWait = 1100
	// notePrefixBytes is the length of the {tag} and the letter that begin a note's id.
	notePrefixBytes = 4
)

// NotesRoute is the route of every note.
var NotesRoute = NewRoute(NotesTarget, "-")

// NotePrefix begins the id of each of a shard's notes. The rest is the member of the request that it is about.
func NotePrefix(shard int) string { return ownTag(shard) + "n" }

// NoteAbout returns the member that a note's id has.
func NoteAbout(noteID string) Member { return Member(noteID[min(len(noteID), notePrefixBytes):]) }

// NoteKind is what intake found.
type NoteKind byte

// The kinds.
const (
	NoteCancelled  NoteKind = 'c'
	NoteReplaced   NoteKind = 'r'
	NoteNotPending NoteKind = 'n'
	NoteUncertain  NoteKind = 'u'
	NoteIgnored    NoteKind = 'i'
)

// Note is a decoded note.
type Note struct {
	Kind NoteKind
	// About is the member of the schedule, or of the cancel if that found none.
	About       Member
	CauseSource Source
	CauseOffset int64
	// Schedule has no message, and its Progress is that of its first occurrence that is not known to have gone. It is nil if the cancel found none.
	Schedule *Entry
	// Over means that the schedule's last occurrence had gone after all.
	Over bool
}

// DecodeNote reads an entry whose target is NotesTarget.
func DecodeNote(e *Entry) (*Note, error) {
	in := kbin.Reader{Src: e.Value}
	n := &Note{Kind: NoteKind(in.Int8()), About: NoteAbout(e.ID)}
	copy(n.CauseSource.Topic[:], in.Span(len(TopicTag{})))
	n.CauseSource.Partition = in.Uint16()
	n.CauseOffset = int64(in.Uint16())<<32 | int64(in.Uint32())
	route, schedule := in.UnsafeString(), in.UnsafeString()
	if !in.Ok() {
		return nil, ErrDamaged
	}
	if schedule == "" {
		return n, nil
	}

	// The bytes are cut short after the progress, unless there is an origin to read.
	var stored Stored
	if _ = stored.DecodeOutline(n.About.ID(), schedule, route); stored.prefix == "" {
		return nil, ErrDamaged
	}
	n.Schedule = &stored.Entry
	// A finish that came too late for the entry adds the prefix that it would have given it, or none.
	for len(in.Src) > 0 && in.Ok() {
		prefix := in.Span(int(byte(in.Int8())))
		if n.Over = n.Over || len(prefix) == 0; len(prefix) > stored.headBytes {
			stored.readProgress(&kbin.Reader{Src: prefix[stored.headBytes:]})
		}
	}
	return n, nil
}

// BySchedule returns the note's entry with the version of its schedule, if that is from another partition. A cancel-all also
// stops what is read later from there, so checkpoints and marks stand for a note only if they stand for this too.
func (n *Note) BySchedule(e Entry) *Entry {
	if n.Schedule != nil && n.Schedule.Source != e.Source {
		e.Source, e.Offset, e.Arrival = n.Schedule.Source, n.Schedule.Offset, n.Schedule.Arrival
	}
	return &e
}

// NoteFor returns as much of the note that a request may give rise to as a mark needs.
func NoteFor(request *Entry) Entry {
	return Entry{Target: NotesTarget, Offset: request.Offset, Arrival: request.Arrival, Progress: Progress{Due: request.Arrival + NoteWait}}
}

package consumer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// maxDenials keeps a mark well within the 4096 bytes that Kafka allows.
const maxDenials = 16

// denial says that a target was denied to every request from From and below
// Below. It lets a rebuild under other settings decide as the first reading did.
type denial struct {
	// Target is a digest. It is empty where denials were merged to save room.
	Target entry.TargetDigest `json:"target"`
	From   int64              `json:"from"`
	Below  int64              `json:"below"`
}

// standing is what became of a request's target when it was first read.
type standing int

const (
	judgedNow standing = iota // by the present settings
	wasAllowed
	wasDenied
	forgotten
)

func (m *mark) standingOf(target string, offset int64) standing {
	since := m.PolicySince
	if strings.HasSuffix(target, settings.StateSuffix) || strings.HasSuffix(target, settings.JournalSuffix) || strings.HasSuffix(target, settings.EventsSuffix) {
		// The release of grammar 1 had none of these topics, and allowed their names under the same policy.
		since = max(since, m.GrammarSince)
	}
	if offset >= since {
		return judgedNow
	}
	found := wasAllowed
	for _, d := range m.Denials {
		switch {
		case offset < d.From || offset >= d.Below:
		case d.Target == "":
			found = forgotten
		case d.Target == entry.DigestOf(target):
			return wasDenied
		}
	}
	return found
}

// doneFor returns the mark that covers a request. One that other settings let in
// may since have become a dead letter, which its target's mark knows nothing of.
func (m *mark) doneFor(e *entry.Entry) entry.Done {
	if e.Offset < m.PolicySince {
		return m.Of(e.Target).And(m.Of(""))
	}
	return m.Of(e.Target)
}

// deny notes a denial by the present settings. It leaves the old slice as it
// was, since copies of the mark share it.
func (m *mark) deny(target string, offset int64) {
	digest, denials := entry.DigestOf(target), slices.Clone(m.Denials)
	if i := slices.IndexFunc(denials, func(d denial) bool { return d.Target == digest && d.From >= m.PolicySince }); i >= 0 {
		denials[i].From, denials[i].Below = min(denials[i].From, offset), max(denials[i].Below, offset+1)
	} else {
		denials = append(denials, denial{digest, offset, offset + 1})
	}
	if len(denials) > maxDenials {
		denials[1] = denial{From: min(denials[0].From, denials[1].From), Below: max(denials[0].Below, denials[1].Below)}
		denials = denials[1:]
	}
	m.Denials = denials
}

func deniedBefore(target string) error {
	return &delay.Error{Code: delay.CodeTargetDenied, Message: fmt.Sprintf(
		"delay-target %q was denied when the request was first read, and is allowed now; send it again", target)}
}

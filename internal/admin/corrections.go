package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

// Overwrite is a value that a correction would replace or remove, and how many of the letters have it.
type Overwrite struct {
	Header
	Letters int `json:"letters"`
}

// Overwrites previews a replay's corrections, from the commonest value. It sends nothing.
func (a *Admin) Overwrites(ctx context.Context, r Replay) ([]Overwrite, error) {
	if err := r.checkCorrections(); err != nil {
		return nil, err
	} else if r.givesManyOneID() { // a replay only warns, since released programs may count on it
		return nil, refuse(CodeBadRequest, "under one delay-id, each of these letters would replace the one before; replay them one at a time, or remove the header")
	}
	counts := make(map[[2]string]int)
	err := a.withLetters(ctx, r.Letters, func(log *topicLog, refs []LetterRef) error {
		return a.readLetters(ctx, log, refs, func(l Letter) {
			for _, h := range l.Headers {
				if at := slices.IndexFunc(r.Headers, h.isNamedLike); at >= 0 {
					counts[[2]string{string(r.Headers[at].Name), string(h.Value[:min(len(h.Value), longestField)])}]++
				}
			}
		})
	})
	overwrites := []Overwrite{}
	for header, letters := range counts {
		overwrites = append(overwrites, Overwrite{Header{Bytes(header[0]), Bytes(header[1])}, letters})
	}
	slices.SortFunc(overwrites, func(a, b Overwrite) int {
		return cmp.Or(cmp.Compare(b.Letters, a.Letters), slices.Compare(a.Name, b.Name), slices.Compare(a.Value, b.Value))
	})
	return overwrites, err
}

func (h Header) isNamedLike(other Header) bool { return sameHeader(string(h.Name), string(other.Name)) }

// corrects reports whether a header is set or removed.
func (r *Replay) corrects(name string) bool {
	return slices.ContainsFunc(r.Headers, Header{Name: Bytes(name)}.isNamedLike)
}

func (r *Replay) givesManyOneID() bool {
	return slices.ContainsFunc(r.Headers, func(h Header) bool { return h.Value != nil && sameHeader(string(h.Name), delay.HeaderID) }) &&
		slices.ContainsFunc(r.Letters, func(ref LetterRef) bool { return ref != r.Letters[0] })
}

func (r *Replay) checkCorrections() error {
	if slices.ContainsFunc(r.Headers, func(h Header) bool { return len(h.Name) == 0 }) {
		return refuse(CodeBadRequest, "a header has no name")
	}
	return nil
}

// corrected returns a letter's headers as a request: without the bridge's own, and with the corrections.
func corrected(headers, corrections []Header) []kafka.Header {
	var request []kafka.Header
	for _, h := range headers {
		if !slices.ContainsFunc(corrections, h.isNamedLike) && !delay.IsDeliveryHeader(string(h.Name)) {
			request = append(request, kafka.Header{Key: string(h.Name), Value: h.Value})
		}
	}
	for _, c := range corrections {
		if c.Value != nil {
			request = append(request, kafka.Header{Key: string(c.Name), Value: c.Value})
		}
	}
	return request
}

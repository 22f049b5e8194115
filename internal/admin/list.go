package admin

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Filter chooses pending schedules. Its zero value takes them all.
type Filter struct {
	Target   string
	IDPrefix string
	// Label has an index, which is in the order of arrival.
	Label string
	// From is inclusive and To is not. Each is an instant, "now", or a duration from now.
	From, To string
}

// Page is a run of pending schedules, by the time that they fire unless they are chosen by label.
type Page struct {
	Now       Instant   `json:"now"`
	Schedules []Summary `json:"schedules"`
	// Cursor is empty on the last page. A page with a cursor may be short, or even empty.
	Cursor  string `json:"cursor,omitempty"`
	Scanned int    `json:"scanned"`
}

// List returns the page that follows cursor, looking at a bounded number of schedules. It fails during a rebuild.
func (a *Admin) List(ctx context.Context, f Filter, cursor string, limit int) (Page, error) {
	query, err := a.query(f, cursor, limit)
	if err != nil {
		return Page{}, err
	}
	if err := a.searches.enter(ctx); err != nil {
		return Page{}, err
	}
	defer a.searches.leave()
	if err := a.checkWhole(ctx); err != nil {
		return Page{}, err
	}
	found, err := a.store.Browse(ctx, query)
	if err == nil && !found.More {
		err = a.checkWhole(ctx) // a loss meanwhile would pass for the end of the list
	}
	if err != nil {
		return Page{}, err
	}

	page := Page{Now: Instant(found.Now), Schedules: make([]Summary, len(found.Entries)), Scanned: found.Scanned}
	for i := range found.Entries {
		page.Schedules[i] = a.summarise(&found.Entries[i].Entry, found.Entries[i].Trouble, found.Now)
	}
	if found.More {
		page.Cursor = base64.RawURLEncoding.EncodeToString(append(binary.AppendVarint(nil, found.Last.At), found.Last.Member...))
	}
	return page, nil
}

func (a *Admin) query(f Filter, cursor string, limit int) (q shard.Query, err error) {
	q = shard.Query{IDPrefix: f.IDPrefix, Target: f.Target, ByTarget: f.Target != "", Limit: limit}
	if f.Target == a.settings.DeadLetterTopic {
		q.Target = ""
	}
	if f.Label != "" {
		if q.Label, err = checkLabel(f.Label); err != nil {
			return q, err
		}
	}
	if q.From, err = bound("from", f.From, 0); err != nil {
		return q, err
	}
	if q.Before, err = bound("to", f.To, shard.Never); err != nil {
		return q, err
	}
	if cursor != "" {
		raw, err := base64.RawURLEncoding.DecodeString(cursor)
		at, length := binary.Varint(raw)
		if err != nil || length <= 0 || len(raw) <= length+entry.StampBytes {
			return q, errBadCursor
		}
		q.After = shard.Place{At: at, Member: entry.Member(raw[length:])}
	}
	return q, checkLimit(limit)
}

var errBadCursor = refuse(CodeBadRequest, "the cursor is not one that this list gave")

func bound(name, text string, open int64) (int64, error) {
	switch text {
	case "":
		return open, nil
	case "now":
		return time.Now().UnixMilli(), nil
	}
	instant, err := timeparse.Instant([]byte(text), nil)
	if err == nil {
		return instant.UnixMilli(), nil
	}
	if wait, err := timeparse.Duration(text); err == nil {
		return time.Now().Add(wait).UnixMilli(), nil
	}
	return 0, refuse(CodeBadRequest, "%s %.64q is neither a duration from now, such as 2h, nor an instant with an offset, such as 2030-01-31T09:00:00Z", name, text)
}

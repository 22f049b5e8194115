package admin_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAHistoryHasEachEventOnceWhateverThePagesAndTellsOfAGap(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	const id = "\xffid"
	var records []*kgo.Record
	var want []int64
	for n := range int64(5000) {
		key := "other"
		if n%250 == 0 || n > 4990 {
			key, want = id, append(want, n+1)
		}
		records = append(records, &kgo.Record{Topic: env.Events, Key: []byte(key), Headers: kit.Headers("group", env.Name), Value: fmt.Appendf(nil, `{"event":"delivered","at":"2030-01-01T00:00:00Z","run":%d}`, n+1)})
	}
	env.Produce(records...)
	slices.Reverse(want)

	op := newOperator(t, env)
	var page admin.History
	for _, limit := range []int{4, admin.MaxLimit} {
		var got []int64
		for more := true; more; more = page.Cursor != "" {
			kit.Retry(t, "a page", func(ctx context.Context) error {
				next, err := op.History(ctx, id, page.Cursor, limit)
				if err == nil {
					page = next
				}
				return err
			})
			for _, event := range page.Events {
				got = append(got, event.Run)
			}
		}
		if !slices.Equal(got, want) || page.GapAt != 0 {
			t.Errorf("by %d: got %v, and a gap at %v", limit, got, page.GapAt)
		}
	}
	_, err := op.History(t.Context(), id, "?", 1)
	expectRefusal(t, err, admin.CodeBadRequest, "cursor")

	store, gapAt := delaystore.New(env.Settings()), time.Now().UnixMilli()
	defer store.Close()
	if err := store.NoteEventsTopic(t.Context(), delaystore.EventsTopic{Name: env.Events, GapAt: gapAt}); err != nil {
		t.Fatal(err)
	}
	kit.Eventually(t, "the gap to show", func() bool {
		page, _ := op.History(t.Context(), id, "", 1)
		return page.GapAt == admin.Instant(gapAt) && len(page.Warnings) == 1
	})
}

package api_test

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func TestLettersShowWhatWasDoneWithThem(t *testing.T) {
	c := newClient(t)
	c.Produce(c.Request("a", "delay-for", "30"), c.Request("b", "delay-for", "30"), c.Request("c", "delay-for", "30"))
	c.Collect(c.DeadLetters).Await(3)
	call[struct{ Results []admin.Dismissed }](c, "POST /dead-letters/dismiss", `{"letters": [{"partition": 0, "offset": 0}, {"partition": 0, "offset": 9}]}`, 200)
	replayed := call[struct{ Results []admin.Replayed }](c, "POST /dead-letters/replay",
		`{"letters": [{"partition": 0, "offset": 0}, {"partition": 0, "offset": 1}], "headers": [{"name": "delay-for", "value": "1h"}], "skip_replayed": true}`, 200).Results
	if !replayed[0].Skipped || replayed[1].Source == "" {
		t.Errorf("got %+v", replayed)
	}
	for offset, state := range []admin.LetterState{admin.LetterDismissed, admin.LetterReplayed, admin.LetterOpen} {
		got := call[admin.LetterPage](c, "GET /dead-letters?state="+string(state), "", 200).Letters
		if len(got) != 1 || got[0].Offset != int64(offset) || (got[0].HandledAt == 0) != (state == admin.LetterOpen) {
			t.Errorf("%s: %+v", state, got)
		}
	}
	call[failure](c, "GET /dead-letters?state=closed", "", 400)
}

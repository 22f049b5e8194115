package api_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func TestSchedulesAreListedAndCancelledByLabel(t *testing.T) {
	c := newClient(t)
	var requests []*kgo.Record
	var want []string
	for n := range 300 {
		id, label := fmt.Sprint("id-", n), []string{"user/4", "user/42", "user/4-"}[min(n%10, 2)]
		if label == "user/4" {
			want = append(want, id)
		}
		requests = append(requests, c.Request("", "delay-id", id, "delay-for", fmt.Sprint(1+n/150*2, "h"), "delay-label", "all, "+label))
	}
	c.Produce(requests...)
	c.AwaitCommitted()

	list := func(query string) (ids []string, scanned int) {
		for page, more := (admin.Page{}), true; more; more = page.Cursor != "" {
			page = call[admin.Page](c, "GET /schedules?"+query+"&cursor="+page.Cursor, "", 200)
			for _, s := range page.Schedules {
				ids = append(ids, string(s.ID))
			}
			scanned += page.Scanned
		}
		return ids, scanned
	}
	if got, scanned := list("label=+user/4&limit=7"); !slices.Equal(got, want) || scanned != len(want) {
		t.Errorf("looked at %d, and got %v", scanned, got)
	}
	if got, _ := list("label=user/4&from=2h&limit=7"); !slices.Equal(got, want[15:]) {
		t.Errorf("from 2 h: %v", got)
	}
	call[failure](c, "GET /schedules?label=", "", 400)
	call[failure](c, "GET /schedules?label=a,b", "", 400)
	call[failure](c, "DELETE /labels/", "", 422)

	call[admin.LabelReceipt](c, "DELETE /labels/user/4", "", 202)
	c.AwaitCommitted()
	if got, _ := list("label=all&limit=500"); len(got) != 270 || slices.Contains(got, want[0]) {
		t.Errorf("%d are left", len(got))
	}
}

func TestAnEnsureShowsOnlyWhatIsStillToCome(t *testing.T) {
	c := newClient(t)
	body := fmt.Sprintf(`{"id": "a", "target": %q, "action": "ensure", "until": "2020-01-01T00:00:00Z"`, c.Target)
	if plan := call[admin.Plan](c, "POST /preview", body+`, "every": "1d"}`, 200); plan.Next[0] < plan.Now {
		t.Errorf("the loop begins at %v", plan.Next[0])
	}
	if receipt := call[admin.Receipt](c, "POST /schedules", body+"}", 202); len(receipt.Next) != 0 {
		t.Errorf("a time in the past gives %v", receipt.Next)
	}
	call[failure](c, "POST /schedules", `{"id": "a", "action": "cancel"}`, 400)
}

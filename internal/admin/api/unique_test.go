package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func TestUniqueForKeepsACancelledScheduleFromComingBack(t *testing.T) {
	c := newClient(t)
	fields := fmt.Sprintf(`"target": %q, "for": "1h", "unique_for": "1d"}`, c.Target)
	if got := call[failure](c, "POST /schedules", "{"+fields, 422); !strings.Contains(got.Error.Message, "needs delay-id") {
		t.Errorf("with no id: %+v", got)
	}
	call[admin.Receipt](c, "POST /schedules", `{"id": "a", `+fields, 202)
	c.AwaitCommitted()
	call[admin.Schedule](c, "GET /schedules/a", "", 200)
	call[admin.Receipt](c, "DELETE /schedules/a", "", 202)
	call[admin.Receipt](c, "POST /schedules", `{"id": "a", `+fields, 202)
	c.AwaitCommitted()
	call[failure](c, "GET /schedules/a", "", 404)
}

package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestACancelAllIsStampedBetweenTheLinesAroundIt(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	const lines, every = 40, 5
	var file strings.Builder
	for n := range lines {
		if n%every == every-1 {
			fmt.Fprintf(&file, `{"key": %d, "action": "cancel-all"}`+"\n", n)
		} else {
			fmt.Fprintf(&file, `{"key": %d, "id": "%[1]d"}`+"\n", n)
		}
	}
	runSend(t, env, file.String(), "--for", "1h", "--label", "x", "--file", "-")
	stamps := make(map[string]int64)
	for _, record := range env.Collect(env.Requests).Await(lines) {
		stamps[string(record.Key)] = record.Timestamp.UnixMilli()
	}
	for all := every - 1; all < lines; all += every {
		for n := range lines {
			if gap := stamps[fmt.Sprint(n)] - stamps[fmt.Sprint(all)]; n < all && gap >= 0 || n > all && gap <= 0 {
				t.Fatalf("line %d is stamped %d ms after the cancel-all of line %d", n+1, gap, all+1)
			}
		}
	}
}

package delay_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/delay"
)

func TestTheManualsExamplesAreReadOrRefusedAsItSays(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/times.md")
	if err != nil {
		t.Fatal(err)
	}
	code := regexp.MustCompile("`([^`]+)`")
	for title, header := range map[string]string{
		"Duration from": "for", "Instant from": "until", "Cron form": "cron",
		"Refused duration": "for", "Refused instant": "until", "Refused cron": "cron",
	} {
		_, table, _ := strings.Cut(string(page), "\n| "+title+" |")
		table, _, _ = strings.Cut(table, "\n\n")
		examples := code.FindAllStringSubmatch(table, -1)
		if len(examples) == 0 {
			t.Errorf("no examples under %q", title)
		}
		for _, example := range examples {
			_, err := delay.Parse(written(header+"="+example[1]), requestTime)
			if (err != nil) != strings.HasPrefix(title, "Refused") {
				t.Errorf("%q, under %q: error = %v", example[1], title, err)
			}
		}
	}
}

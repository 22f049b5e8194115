package doubts

import (
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
)

func TestOnlyLikelyMistakesGetAWarning(t *testing.T) {
	t.Parallel()
	for header, phrase := range map[string]string{
		"delay-cron=0 0 9 1-7 * MON":       "Spring wants both",
		"delay-cron=0 9 */2 * MON":         "crontab wants both",
		"Delay_Cron=0 9 * * MON/2":         "list the days",
		"delayId=a":                        "did you mean delay-id?",
		"X-Delay-Until=1":                  "did you mean delay-until?",
		"delay.max.interval=1s":            "did you mean delay-max-interval?",
		"delay-until=1.89608E+12":          "spreadsheet",
		"delay-until=1.90E+012":            "spreadsheet",
		"delay-end=1,89608E+09":            "spreadsheet",
		"delay-until=2030-07-04 14:05 PDT": "delay-timezone",
		`delay-id="9f0c"`:                  "in quotes",
		"delay-cron=0 9 1 * MON":           "",
		"delay-cron=0 0 9 ? * MON":         "",
		"delay-cron=0 0 9 1 * */1":         "",
		"delay-until=1.8960804E9":          "",
		"delay-until=1.8960804e+09":        "",
		"delayed-id=a":                     "",
		"id=a":                             "",
		"delay-id=a":                       "",
	} {
		name, value, _ := strings.Cut(header, "=")
		got := Of([]kafka.Header{{Key: name, Value: []byte(value)}})
		if (len(got) == 0) != (phrase == "") || !strings.Contains(strings.Join(got, "\n"), phrase) {
			t.Errorf("%s: got %q, want %q", header, got, phrase)
		}
	}
}

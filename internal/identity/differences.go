package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// shared are the settings that decide what becomes of a message, so that instances should agree.
// They are not refused, since a rolling change has to pass through a difference.
var shared = []struct {
	variable string
	value    func(settings.Settings) string
	harm     string
}{
	{"BRIDGE_PARTITIONER", func(s settings.Settings) string { return s.Partitioner },
		"one key's messages go to different partitions"},
	{"BRIDGE_ETF1_PARTITIONER", func(s settings.Settings) string { return s.ETF1Partitioner },
		"one key's messages from etf1 topics go to different partitions"},
	{"BRIDGE_DELIVERY", func(s settings.Settings) string { return string(s.Delivery) },
		"a fault may repeat some messages"},
	{"BRIDGE_ALLOWED_TARGETS", func(s settings.Settings) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(s.AllowedTargets))), ",")
	}, "a target is allowed or denied by whichever instance reads the request"},
}

func sharedSettings(s settings.Settings) map[string]string {
	values := make(map[string]string, len(shared))
	for _, setting := range shared {
		values[setting.variable] = setting.value(s)
	}
	return values
}

// Differences has a sentence for each setting in which the running instances should agree and do not.
func Differences(ctx context.Context, store *delaystore.Store) ([]string, error) {
	r, err := parseRecord(store.Deployment(ctx))
	return differences(r.running), err
}

func differences(running []presence) (sentences []string) {
	for _, setting := range shared {
		byValue := make(map[string][]presence)
		for _, p := range running {
			if value, known := p.Settings[setting.variable]; known {
				byValue[value] = append(byValue[value], p)
			}
		}
		if len(byValue) < 2 {
			continue
		}
		var sides []string
		for _, value := range slices.Sorted(maps.Keys(byValue)) {
			sides = append(sides, fmt.Sprintf("%q for %s", value, names(byValue[value])))
		}
		sentences = append(sentences, fmt.Sprintf("The instances differ in %s, so %s: it is %s.", setting.variable, setting.harm, strings.Join(sides, "; ")))
	}
	return sentences
}

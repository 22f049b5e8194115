package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/internal/loadgen"
)

var benchPercentiles = []struct {
	name    string
	percent float64
}{{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}}

// benchJSON is the output of bench --json. A figure that was not measured is left out.
type benchJSON struct {
	Passed bool `json:"passed"`

	Count        int     `json:"count"`
	Rate         int     `json:"rate"`
	Size         int     `json:"size"`
	Compressible bool    `json:"compressible"`
	DelayMillis  int64   `json:"delay_ms"`
	SpreadMillis int64   `json:"spread_ms"`
	Cancel       float64 `json:"cancel"`
	Unbatched    bool    `json:"unbatched"`

	loadgen.Tally
	IntakeRate     float64          `json:"intake_per_second,omitzero"`
	DrainRate      float64          `json:"drain_per_second,omitzero"`
	WholeLifeRate  float64          `json:"whole_life_per_second,omitzero"`
	Overlapped     bool             `json:"overlapped"`
	LatenessMicros map[string]int64 `json:"lateness_us,omitzero"`
}

func writeBenchJSON(out io.Writer, r loadgen.Report) error {
	result := benchJSON{
		Passed: r.Tally.Err() == nil, Tally: r.Tally, Overlapped: r.Overlapped,
		Count: r.Load.Count, Rate: r.Load.Rate, Size: r.Load.Size, Compressible: r.Load.Compressible,
		DelayMillis: r.Load.Delay.Milliseconds(), SpreadMillis: r.Load.Spread.Milliseconds(),
		Cancel: r.Load.Cancel, Unbatched: r.Load.Unbatched,
		IntakeRate: math.Round(r.IntakeRate()), DrainRate: math.Round(r.DrainRate()), WholeLifeRate: math.Round(r.WholeLifeRate()),
	}
	if len(r.Lateness) > 0 {
		result.LatenessMicros = make(map[string]int64)
		for _, p := range benchPercentiles {
			result.LatenessMicros[p.name] = r.Lateness.Percentile(p.percent).Microseconds()
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func writeBenchTable(out io.Writer, r loadgen.Report) error {
	var text strings.Builder
	row := func(name, value string) { fmt.Fprintf(&text, "%-16s %s\n", name, value) }
	rate := func(name string, perSecond float64, elapsed time.Duration) {
		switch {
		case perSecond == 0:
			row(name, "not measured")
		case elapsed == 0:
			row(name, fmt.Sprintf("%9.0f a second", perSecond))
		default:
			row(name, fmt.Sprintf("%9.0f a second, for %.2f s", perSecond, elapsed.Seconds()))
		}
	}

	row("messages", fmt.Sprintf("%d of %d bytes: %d delivered, %d cancelled", r.Load.Count, r.Load.Size, r.Tally.Delivered, r.Tally.Cancelled))
	row("check", r.Tally.Faults())
	rate("intake", r.IntakeRate(), r.Intake)
	rate("drain", r.DrainRate(), r.Drain)
	rate("whole life", r.WholeLifeRate(), 0)
	if len(r.Lateness) > 0 {
		for _, p := range benchPercentiles {
			row("lateness "+p.name, fmt.Sprintf("%9.3f ms", r.Lateness.Percentile(p.percent).Seconds()*1000))
		}
	}

	switch {
	case r.Load.Rate > 0 || r.Load.Spread > 0:
		text.WriteString("\n--rate or --spread set the pace, so the rates are not the bridge's limit.\n")
	case r.Overlapped:
		text.WriteString("\nMessages fell due before all were stored, which lowers both rates. Give a longer --delay.\n")
	}
	if r.Tally.LateCancels > 0 {
		fmt.Fprintf(&text, "\n%d cancels came less than a second before the due time, so they were not checked.\n", r.Tally.LateCancels)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// shownCommands keeps a phase's line short. The JSON has them all.
const shownCommands = 8

// Markdown is the main figures, then every scenario.
func (r Results) Markdown() string {
	var rows [][]string
	for _, t := range targets {
		rows = append(rows, t.row(r)[:2])
	}
	text := "# Benchmark results\n\nWritten by `make bench`. Figures are medians of the runs.\n\n" + table([]string{"Figure", "Measured"}, rows)
	for _, name := range slices.Sorted(maps.Keys(r)) {
		text += "\n" + r[name].Markdown(name)
	}
	return text
}

// TargetTable marks each must and aim as met or missed.
func (r Results) TargetTable() string {
	var rows [][]string
	for _, t := range targets {
		rows = append(rows, t.row(r))
	}
	return table([]string{"Figure", "Measured", "Must", "Aim"}, rows)
}

// Markdown is a scenario's section.
func (s *Scenario) Markdown(name string) string {
	text := fmt.Sprintf("## %s\n\n%s\n\n`%s` took %.0f s over this, on %s. %s.\n",
		name, s.Description, s.Command, s.Seconds, s.Finished.Format(time.DateOnly), s.Machine)
	if s.Failure != "" {
		text += "\n**Failed:** " + s.Failure + "\n"
	}
	var figures, phases [][]string
	for _, f := range s.Figures {
		var runs []string
		for _, value := range f.Runs {
			runs = append(runs, number(value))
		}
		figures = append(figures, []string{f.Name, number(median(f.Runs)) + " " + f.Unit, strings.Join(runs, "; ")})
	}
	for _, p := range s.Phases {
		phases = append(phases, p.row())
	}
	if len(figures) > 0 {
		text += "\n" + table([]string{"Figure", "Median", "Runs"}, figures)
	}
	if len(phases) > 0 {
		text += "\n" + table([]string{"CPU µs a message", "Bridge", "Redis", "Kafka", "Load", "Redis commands in the last run: µs a message (calls)"}, phases)
	}
	return text
}

func (p *Phase) row() []string {
	cost := func(part func(Cost) float64) string {
		if value := medianOf(p.Runs, part); value > 0 {
			return number(value)
		}
		return "" // not in this scenario, or not watched
	}
	var commands []string
	for _, c := range p.Commands[:min(len(p.Commands), shownCommands)] {
		commands = append(commands, fmt.Sprintf("%s %.2f (%s)", strings.ReplaceAll(c.Name, "|", " "), c.MicrosPerMessage, number(float64(c.Calls))))
	}
	return []string{
		p.Name,
		cost(func(c Cost) float64 { return c.Bridge }), cost(func(c Cost) float64 { return c.Redis }),
		cost(func(c Cost) float64 { return c.Kafka }), cost(func(c Cost) float64 { return c.Load }),
		strings.Join(commands, ", "),
	}
}

func table(header []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(header) + strings.Repeat("|---", len(header)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text
}

// number writes about three significant digits of a small value, and a large one whole, with commas.
func number(value float64) string {
	switch size := math.Abs(value); {
	case size < 100 && value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	case size < 1:
		return strconv.FormatFloat(value, 'f', 3, 64)
	case size < 10:
		return strconv.FormatFloat(value, 'f', 2, 64)
	case size < 100:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

package results

import (
	"path/filepath"
	"slices"
	"testing"
)

func scenarioWith(figure string, runs ...float64) *Scenario {
	s := new(Scenario)
	for _, value := range runs {
		s.Add(figure, "", value)
	}
	return s
}

func TestAPartialRunReplacesOnlyItsOwnScenario(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	for i, name := range []string{"a", "b", "a"} {
		if err := Merge(path, name, scenarioWith("x", float64(i))); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Read(path)
	if err != nil || len(got) != 2 || !slices.Equal(got["a"].runs("x"), []float64{2}) || !slices.Equal(got["b"].runs("x"), []float64{1}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTargetsAreJudgedOnMediansOfScenariosThatPassed(t *testing.T) {
	r := Results{"a": scenarioWith("x", 9000, 1, 4000), "b": scenarioWith("x", 500, 1500)}
	rate := target{title: "rate", unit: "×", read: ratio("a", "x", "b", "x"), must: 4, aim: 5, higherIsBetter: true}
	cost := target{title: "cost", unit: "×", read: rate.read, must: 3, aim: 7}
	check := func(got []string, want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check(rate.row(r), "rate", "4 × (4,000 / 1,000)", "4: met", "5: **missed**")
	check(cost.row(r), "cost", "4 × (4,000 / 1,000)", "3: **missed**", "7: met")
	r["a"].Failure = "1 lost"
	check(rate.row(r), "rate", "not measured", "4", "5")
}

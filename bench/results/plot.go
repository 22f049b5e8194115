package results

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// The names of the curves of a steady scenario.
const (
	BridgeCurve = "bridge"
	HopCurve    = "plain Kafka hop"
)

// The axis of percentiles counts nines: 1 is the 90th and 2 the 99th.
const (
	nines        = 3
	pointsInNine = 10
)

// CurvePercentiles are the percentiles at which a Curve has its points.
func CurvePercentiles() []float64 {
	var percents []float64
	for point := range nines*pointsInNine + 1 {
		percents = append(percents, 100-100*math.Pow(10, -float64(point)/pointsInNine))
	}
	return percents
}

// PlotLateness draws the steady scenarios to an SVG file. With none of them it writes nothing.
func (r Results) PlotLateness(path string) error {
	p := newLatenessPlot()
	drawn := false
	for _, series := range []struct {
		scenario, rate string
		color          color.Color
	}{
		{Steady5k, "5,000", color.RGBA{0x00, 0x72, 0xb2, 0xff}},
		{Steady20k, "20,000", color.RGBA{0xd5, 0x5e, 0x00, 0xff}},
	} {
		if r[series.scenario] == nil || r[series.scenario].Failure != "" {
			continue
		}
		for _, curve := range r[series.scenario].Curves {
			line, err := plotter.NewLine(curve.medians())
			if err != nil {
				return err
			}
			line.Color, line.Width = series.color, vg.Points(1.75)
			if curve.Name == HopCurve {
				line.Dashes = []vg.Length{vg.Points(4), vg.Points(3)}
			}
			p.Add(line)
			p.Legend.Add(fmt.Sprintf("%s, %s a second", curve.Name, series.rate), line)
			drawn = true
		}
	}
	if !drawn {
		return nil
	}
	p.X.Max += 0.05                    // room for the last label
	p.Y.Min, p.Y.Max = 0, p.Y.Max*1.35 // and for the legend
	return p.Save(vg.Points(560), vg.Points(320), path)
}

func newLatenessPlot() *plot.Plot {
	plot.DefaultFont.Variant = "Sans"
	p := plot.New()
	p.Title.Text, p.Title.Padding = "Lateness at a consumer of the target topic", vg.Points(8)
	p.X.Label.Text, p.Y.Label.Text = "Percentile", "Milliseconds after the due time"
	p.X.Tick.Marker = plot.ConstantTicks{
		{Value: 0, Label: "0"}, {Value: math.Log10(2), Label: "50"}, {Value: 1, Label: "90"}, {Value: 2, Label: "99"}, {Value: 3, Label: "99.9"},
	}
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.Padding = true, true, vg.Points(10), vg.Points(3)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 0xe0}, color.Gray{Y: 0xe0}
	p.Add(grid)
	return p
}

func (c *Curve) medians() plotter.XYs {
	points := make(plotter.XYs, len(c.Runs[0]))
	for i := range points {
		points[i] = plotter.XY{X: float64(i) / pointsInNine, Y: medianOf(c.Runs, func(run []float64) float64 { return run[i] })}
	}
	return points
}

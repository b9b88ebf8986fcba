package page

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

const (
	// maxSeries is how many colours can be told apart. The last stands for all the rest.
	maxSeries = 8
	others    = "(others)"
	// maxLabels is how many periods are named under a chart.
	maxLabels = 4
)

// columns is a chart with a stack for each period.
type columns struct {
	Title  string
	Stacks []stack
	// Grid has the grid lines, by their distance from the top. Labels has the periods' names, by their distance from the left.
	Grid, Labels []mark
	Legend       []string
}

type stack struct {
	X, Width percent
	Blocks   []block
}

type block struct {
	Y, Height  percent
	Series     int
	Text, Link string
}

// datum is one block, before it is placed.
type datum struct {
	series int
	value  float64
	link   string
}

// newColumns lays out a chart from the data of each period. word formats a value, and ceiling returns the
// top of the scale for the highest stack.
func newColumns(title string, periods []period, legend []string, data [][]datum, word func(float64) string, ceiling func(float64) float64) columns {
	c, highest := columns{Title: title, Legend: legend}, 0.0
	for _, blocks := range data {
		sum := 0.0
		for _, d := range blocks {
			sum += d.value
		}
		highest = max(highest, sum)
	}
	const lines = 4
	top := ceiling(highest)
	for i := range lines + 1 {
		c.Grid = append(c.Grid, mark{percent(100 - 100*i/lines), word(top * float64(i) / lines)})
	}
	// With fewer than ten periods, a column is only as wide as it would be with ten.
	slot := 100 / percent(len(periods))
	width, every := min(slot, 10)*0.8, (len(periods)+maxLabels-1)/maxLabels
	for i, p := range periods {
		s, base := stack{X: slot*(percent(i)+0.5) - width/2, Width: width}, percent(100)
		for _, d := range data[i] {
			if height := percent(100 * d.value / top); height > 0 {
				base -= height
				s.Blocks = append(s.Blocks, block{base, height, d.series, fmt.Sprintf("%s, %s: %s", p.name, legend[d.series], word(d.value)), d.link})
			}
		}
		if c.Stacks = append(c.Stacks, s); i%every == every/2 {
			c.Labels = append(c.Labels, mark{s.X + width/2, shortPeriod(p.name)})
		}
	}
	return c
}

// shortPeriod leaves the year and the offset out of an hour's name.
func shortPeriod(name string) string {
	if start, err := time.Parse("2006-01-02T15:04Z07:00", name); err == nil {
		return start.Format("01-02 15:04")
	}
	return name
}

// roundCeiling rounds a value up to a number that divides into four round steps, for the grid lines.
func roundCeiling(value float64) float64 {
	if value <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, factor := range []float64{1, 1.2, 1.6, 2, 2.4, 4, 6, 8} {
		if factor*power >= value {
			return factor * power
		}
	}
	return 10 * power
}

// amount formats a figure for a chart, with three significant digits, or as a whole number from 100 up.
func amount(value float64) string {
	if value >= 100 {
		return count(int(math.Round(value)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64) // Parsing what was just formatted cannot fail.
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

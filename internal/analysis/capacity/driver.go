package capacity

import (
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/query"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// The measures of load.
const (
	byRequests    = "requests_per_second"
	byConnections = "open_connections"
	// bySegments stands in for requests where nothing counts them.
	bySegments = "segments_per_second"
)

// rampSpread is how much of its peak a load must vary by, to be more than steady.
const rampSpread = 0.3

// burstFactor is how far a step must stand above the next, to be no rate that was kept up.
const burstFactor = 1.5

// driver is one measure of the load, at each step, as a mean over the rate window.
type driver struct {
	name   string
	values []float64
	peak   float64
	ramps  bool
}

// driversOf returns the measures of load that the run has, requests first.
func driversOf(run *runseries.Run, steps *traffic.Steps) []driver {
	var drivers []driver
	add := func(name string, values []float64, peak float64) {
		rest := 0.0
		if name != byRequests {
			rest = run.Resting(values)
		}
		d := driver{name: name, peak: peak - rest}
		for _, value := range values {
			d.values = append(d.values, value-rest)
		}
		settled := runseries.ValuesAt(query.Series{Values: d.values}, run.SettledSteps())
		if len(settled) > 0 && d.peak >= 1 && slices.Max(settled) > 0 {
			d.ramps = len(settled) >= minRampSteps && slices.Max(settled)-slices.Min(settled) >= rampSpread*d.peak
			drivers = append(drivers, d)
		}
	}
	duringLoad := func(values []float64) []float64 { return values[run.First:run.End] }
	if steps != nil {
		rates := slices.Clone(steps.Requests)
		levelOpening(rates)
		// One step's count is too noisy for a peak, and a whole window's lags a ramp.
		add(byRequests, meanOfRates(rates, run.WindowSteps()), runseries.Peak(duringLoad(meanOfRates(rates, 2))))
	} else {
		segments := run.Matching(catalog.EntrySegments, nil).Values
		add(bySegments, segments, runseries.Peak(duringLoad(segments)))
	}
	connections := run.Matching(catalog.EntryConnections, nil).Values
	add(byConnections, meanOfReadings(connections, run.WindowSteps()), runseries.Peak(duringLoad(connections)))
	return drivers
}

// levelOpening lowers a load's first step to its second, if it stands far above. PgBouncer counts
// a transaction as it is asked for, so that step holds every client that then waits.
func levelOpening(rates []float64) {
	peak := runseries.Peak(rates)
	first := slices.IndexFunc(rates, func(rate float64) bool { return rate > peak/10 })
	if first >= 0 && first+1 < len(rates) && rates[first+1] > 0 && rates[first] > burstFactor*rates[first+1] {
		rates[first] = rates[first+1]
	}
}

// meanOfRates averages rates over the last n steps.
func meanOfRates(rates []float64, n int) []float64 {
	means := make([]float64, len(rates))
	for step := range rates {
		means[step] = runseries.Mean(rates[max(0, step-n+1) : step+1])
	}
	return means
}

// meanOfReadings averages a gauge over the same time as meanOfRates, so that the two can be fitted together.
func meanOfReadings(readings []float64, n int) []float64 {
	between := slices.Clone(readings)
	for step := 1; step < len(readings); step++ {
		if !math.IsNaN(readings[step-1]) {
			between[step] = (readings[step-1] + readings[step]) / 2
		}
	}
	return meanOfRates(between, n)
}

package runseries

import (
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/query"
)

// Increase adds up counters' growth over the load. PromQL's increase() would
// extrapolate, which is off by a tenth in a short run.
func (r *Run) Increase(expr string) float64 { return r.Total(r.Rates(expr)) }

// Total adds up rates over the load.
func (r *Run) Total(rates query.Series) float64 {
	_, to := r.Bracket()
	return r.TotalUntil(rates, to)
}

// TotalUntil is Total up to a step.
func (r *Run) TotalUntil(rates query.Series, to int) float64 {
	from, _ := r.Bracket()
	sum := 0.0
	for _, rate := range rates.Values[from+1 : max(from, to)+1] {
		sum += rate * r.Grid.Step.Seconds()
	}
	return sum
}

// Background is the part of TotalUntil that goes on without the load: the mean rate before it or
// after it, whichever is lower. It is 0 when neither was recorded.
func (r *Run) Background(rates query.Series, until int) float64 {
	from, to := r.Bracket()
	rest := math.Inf(1)
	for _, outside := range [][]float64{rates.Values[1 : from+1], rates.Values[to+1:]} {
		if len(outside) > 0 {
			rest = min(rest, Mean(outside))
		}
	}
	if !Finite(rest) {
		return 0
	}
	return min(r.TotalUntil(rates, until), rest*float64(until-from)*r.Grid.Step.Seconds())
}

// Rates is the counters' summed growth a second, since the step before each.
func (r *Run) Rates(expr string) query.Series { return r.RatesOf(expr, r.Series(expr)...) }

// RatesOf is Rates for some of the series of expr.
func (r *Run) RatesOf(expr string, some ...query.Series) query.Series {
	all := r.Series(expr)
	rates := make([]float64, r.Grid.Len())
	for _, series := range some {
		previous := series.Values[0]
		for step, value := range series.Values {
			switch {
			case step == 0 || math.IsNaN(value):
				continue
			case value >= previous:
				rates[step] += (value - previous) / r.Grid.Step.Seconds()
			case value < previous || hostWasScraped(all, series.Labels["host"], step-1):
				rates[step] += value / r.Grid.Step.Seconds() // it was reset, or is new
			}
			previous = value
		}
	}
	return query.Series{Values: rates}
}

func hostWasScraped(all []query.Series, host string, step int) bool {
	return slices.ContainsFunc(all, func(s query.Series) bool { return s.Labels["host"] == host && !math.IsNaN(s.Values[step]) })
}

// Matching returns the series of expr whose labels agree best with labels. If
// none does, all its values are NaN.
func (r *Run) Matching(expr string, labels map[string]string) query.Series {
	best, bestFit := query.Series{}, math.Inf(-1)
	for _, series := range r.Series(expr) {
		shared := Agreement(series.Labels, labels)
		// Of equal fits the more general wins: a server's limit over a role's.
		if fit := float64(shared) - float64(len(series.Labels))/100; shared >= 0 && fit > bestFit {
			best, bestFit = series, fit
		}
	}
	if best.Values == nil {
		best.Values = slices.Repeat([]float64{math.NaN()}, r.Grid.Len())
	}
	return best
}

// Typical is a series' median once the load has settled, or NaN.
func (r *Run) Typical(series query.Series) float64 { return Median(ValuesAt(series, r.SettledSteps())) }

// Resting is a gauge's last value before the load, which is no part of it, or 0 if there is none.
func (r *Run) Resting(values []float64) float64 {
	if r.First > 0 && Finite(values[r.First-1]) {
		return values[r.First-1]
	}
	return 0
}

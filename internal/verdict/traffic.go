package verdict

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/query"
)

// traffic reads the first source that counted any request during the load.
func (e *evaluator) traffic(ctx context.Context) (*Traffic, error) {
	for _, source := range catalog.TrafficSources() {
		if err := e.fetch(ctx, source.Requests); err != nil {
			return nil, err
		}
		if requests := e.increase(source.Requests); requests > 0 {
			return e.trafficOf(ctx, source, requests)
		}
	}
	return nil, nil
}

func (e *evaluator) trafficOf(ctx context.Context, source catalog.TrafficSource, requests float64) (*Traffic, error) {
	load := e.span.Load()
	traffic := &Traffic{Source: source.Name, Requests: requests, RequestsPerSecond: requests / max(load.End.Sub(load.Start), time.Millisecond).Seconds()}
	if err := e.fetch(ctx, source.Errors); err != nil {
		return nil, err
	}
	if len(e.series(source.Errors)) > 0 {
		traffic.ErrorRatio = new(e.increase(source.Errors) / requests)
	}
	from, to := e.bracket()
	at := e.grid.At(to)
	for q, field := range map[float64]**float64{0.5: &traffic.P50Seconds, 0.95: &traffic.P95Seconds, 0.99: &traffic.P99Seconds} {
		expr := source.Latency(q)
		if expr == "" {
			break
		}
		series, err := e.catalog.Query(ctx, e.querier, expr, at.Sub(e.grid.At(from))+e.span.Interval, query.Range{Start: at, End: at, Step: e.grid.Step})
		if err != nil {
			return nil, err
		}
		if len(series) > 0 && finite(series[0].Values[0]) {
			*field = &series[0].Values[0]
		}
	}
	return traffic, nil
}

// bracket returns the last step before the load and the first after it, as far as they exist.
func (e *evaluator) bracket() (from, to int) {
	return max(0, e.first-1), min(e.end, e.grid.Len()-1)
}

// increase adds up counters' growth over the load. PromQL's increase() would
// extrapolate, which is off by a tenth in a short run.
func (e *evaluator) increase(expr string) float64 {
	all := e.series(expr)
	from, to := e.bracket()
	sum := 0.0
	for _, series := range all {
		previous := series.Values[from]
		for step := from + 1; step <= to; step++ {
			value := series.Values[step]
			switch {
			case math.IsNaN(value):
				continue
			case value >= previous:
				sum += value - previous
			case value < previous || hostWasScraped(all, series.Labels["host"], step-1):
				sum += value // it was reset, or is new
			}
			previous = value
		}
	}
	return sum
}

func hostWasScraped(all []query.Series, host string, step int) bool {
	return slices.ContainsFunc(all, func(s query.Series) bool { return s.Labels["host"] == host && !math.IsNaN(s.Values[step]) })
}

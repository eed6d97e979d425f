// Package capacity tells from a run how much more the system can take.
package capacity

import (
	"context"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// Outlook is what a run says about higher loads. Its JSON form is a public interface.
type Outlook struct {
	// Forecast lists limits in the order that they will be reached. Those with no number come last.
	Forecast []Limit `json:"forecast"`
	// Knee is nil unless the run went past it.
	Knee *Point `json:"knee,omitempty"`
	// Curve is throughput and latency against concurrency, in a run whose load varies.
	Curve   []Point  `json:"curve,omitempty"`
	Budgets []Budget `json:"connection_budgets"`
	Pools   []Pool   `json:"pool_sizes"`
	// TargetRate is the requests a second that the pools were sized for, if one was asked for.
	TargetRate float64 `json:"target_rate,omitempty"`
	// TargetFactor is TargetRate as a multiple of the peak. It is 0 when no source counts requests.
	TargetFactor float64 `json:"target_load_factor,omitempty"`
}

// Analyze makes the outlook. The load may be nil, and a targetRate of 0 means none.
func Analyze(ctx context.Context, run *runseries.Run, load *traffic.Traffic, targetRate float64) (*Outlook, error) {
	exprs := catalog.SizingExpressions()
	for _, resource := range run.Catalog.Resources {
		if resource.Growth != catalog.NotForecast {
			exprs = append(exprs, resource.WithSubject(resource.Used), resource.WithSubject(resource.Limit))
		}
	}
	if err := run.Fetch(ctx, exprs...); err != nil {
		return nil, err
	}
	var steps *traffic.Steps
	if load != nil {
		steps = load.Steps
	}
	drivers := driversOf(run, steps)
	outlook := &Outlook{Forecast: forecast(run, drivers), TargetRate: targetRate}
	if steps != nil {
		outlook.Curve = curveOf(run, steps)
		outlook.Knee = kneeOf(outlook.Curve)
	}
	if len(drivers) > 0 && drivers[0].name == byRequests {
		outlook.TargetFactor = targetRate / drivers[0].peak
	}
	outlook.Budgets = budgets(run)
	outlook.Pools = poolSizes(run, outlook.Budgets, outlook.TargetFactor)
	return outlook, nil
}

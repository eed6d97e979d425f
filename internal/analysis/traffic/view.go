package traffic

import (
	"context"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/loadtool"
)

// view is what one source saw of the load.
type view struct {
	name                string
	isTool              bool
	requests, perSecond float64
	// failed is nil for a source that sees no status. Abandoned requests are not in requests.
	failed                 *float64
	maybeFailed, abandoned float64

	mean      *float64
	quantiles map[float64]float64
	// untimed is the requests that have no time.
	untimed float64

	stalled stall
	// partial says why the source is known to have missed some of the load.
	partial string
	steps   *Steps
}

// stall is the requests that had been waiting for long when the load ended, and their mean age.
type stall struct{ count, age float64 }

func (v *view) title() string {
	if v.name == catalog.FromKernel || v.name == "application" {
		return "the " + v.name
	}
	return v.name
}

// countsLike allows for a load tool, which counts the requests that it gave up on.
func (v *view) countsLike(other *view) bool {
	return timed.Agree(v.requests, other.requests) || timed.Agree(v.requests+v.abandoned, other.requests+other.abandoned)
}

func (v *view) stepsFor(requests float64) *Steps {
	steps := &Steps{Requests: slices.Clone(v.steps.Requests), InFlight: v.steps.InFlight}
	if v.requests > 0 {
		for step := range steps.Requests {
			steps.Requests[step] *= requests / v.requests
		}
	}
	return steps
}

// readViews returns the sources that saw a request, the nearest to the client first.
func readViews(ctx context.Context, run *runseries.Run, times *timed.Times) ([]*view, error) {
	if err := run.Fetch(ctx, catalog.LoadSummary, catalog.Blind); err != nil {
		return nil, err
	}
	var views []*view
	if tool := toolView(run); tool != nil {
		views = append(views, tool)
	}
	sources := catalog.LoggedTraffic()
	if times.Traffic != nil {
		sources = slices.Insert(sources, 0, *times.Traffic)
	}
	for _, source := range sources {
		v, err := counters{run, source}.view(ctx)
		if err != nil {
			return nil, err
		}
		if v != nil {
			views = append(views, v)
		}
	}
	return views, nil
}

// toolView is nil unless the span is known to be that of the tool's run.
func toolView(run *runseries.Run) *view {
	if run.Span.LoadStart.IsZero() {
		return nil
	}
	tool, figures := "", map[string]float64{}
	for _, series := range run.Series(catalog.LoadSummary) {
		if i := slices.IndexFunc(series.Values, runseries.Finite); i >= 0 {
			tool, figures[series.Labels[loadtool.FigureLabel]] = series.Labels[loadtool.ToolLabel], series.Values[i]
		}
	}
	s, ok := loadtool.Recorded(tool, figures)
	if !ok {
		return nil
	}
	return &view{
		name: s.Tool, isTool: true, requests: s.Requests, perSecond: s.PerSecond, failed: s.Failed, maybeFailed: s.MaybeFailed,
		mean: s.MeanSeconds, quantiles: s.Quantiles, untimed: s.Untimed,
	}
}

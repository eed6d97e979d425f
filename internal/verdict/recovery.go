package verdict

import (
	"context"
	"math"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// recovery compares the last sample with the last one before the load.
func (e *evaluator) recovery(ctx context.Context) (*Recovery, error) {
	last := e.grid.Len() - 1
	if e.first == 0 || e.span.LoadEnd.IsZero() || last < e.end {
		return nil, nil
	}
	recovery := &Recovery{Lingering: []Lingering{}}
	compared := false
	for _, level := range catalog.RestingLevels() {
		if err := e.fetch(ctx, level.Expr); err != nil {
			return nil, err
		}
		for _, series := range e.series(level.Expr) {
			before, after := series.Values[e.first-1], series.Values[last]
			if math.IsNaN(before) {
				before = 0 // a pool or a database may have no series until it is used
			}
			compared = compared || finite(after)
			if after > before+level.Slack {
				recovery.Lingering = append(recovery.Lingering, Lingering{What: catalog.RenderLabels(level.What, series.Labels), Before: before, After: after})
			}
		}
	}
	if !compared {
		return nil, nil
	}
	recovery.Recovered = len(recovery.Lingering) == 0
	return recovery, nil
}

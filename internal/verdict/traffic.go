package verdict

import (
	"context"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/timeline"
)

// traffic is nil when no source counted a request.
func (e *evaluator) traffic(ctx context.Context) (*Traffic, error) {
	source, err := e.TrafficSource(ctx)
	if source == nil || err != nil {
		return nil, err
	}
	requests := e.Increase(source.Requests)
	load := e.Span.Load()
	traffic := &Traffic{Source: source.Name, Requests: requests, RequestsPerSecond: requests / max(load.End.Sub(load.Start), time.Millisecond).Seconds()}
	// A load command hangs up on its last requests as it ends, and those have not failed.
	abandoned := e.IncreaseUntil(source.Abandoned, e.End-2)
	traffic.serverErrors = e.Increase(source.Errors)
	if len(e.Series(source.Errors)) > 0 && requests+abandoned > 0 {
		traffic.ErrorRatio = new((traffic.serverErrors + abandoned) / (requests + abandoned))
	}
	from, to := e.Bracket()
	for q, field := range map[float64]**float64{0.5: &traffic.P50Seconds, 0.95: &traffic.P95Seconds, 0.99: &traffic.P99Seconds} {
		expr := source.Latency(q)
		if expr == "" {
			break
		}
		series, err := e.Over(ctx, expr, from, to)
		if err != nil {
			return nil, err
		}
		if len(series) > 0 && timeline.Finite(series[0].Values[0]) {
			*field = &series[0].Values[0]
		}
	}
	return traffic, nil
}

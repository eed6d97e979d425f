package query

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
)

// These are Prometheus's defaults.
const (
	queryTimeout = 2 * time.Minute
	maxSamples   = 50_000_000
)

// Engine is a Querier that runs Prometheus's own engine in this process.
type Engine struct {
	engine *promql.Engine
	data   storage.Queryable
}

// NewEngine returns an Engine over data that was sampled every interval.
func NewEngine(data storage.Queryable, interval time.Duration) *Engine {
	return &Engine{data: data, engine: promql.NewEngine(promql.EngineOpts{
		Parser:                   parser.NewParser(parser.Options{}),
		Timeout:                  queryTimeout,
		MaxSamples:               maxSamples,
		NoStepSubqueryIntervalFn: func(int64) int64 { return interval.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
	})}
}

// Query implements Querier.
func (e *Engine) Query(ctx context.Context, expr string, r Range) ([]Series, error) {
	q, err := e.engine.NewRangeQuery(ctx, e.data, nil, expr, r.Start, r.End, r.Step)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	matrix, err := q.Exec(ctx).Matrix()
	if err != nil {
		return nil, err
	}
	out := make([]Series, len(matrix))
	for i, s := range matrix {
		out[i] = emptySeries(s.Metric.Map(), r)
		for _, point := range s.Floats {
			out[i].set(r, point.T, point.F)
		}
	}
	return out, nil
}

func emptySeries(labels map[string]string, r Range) Series {
	values := make([]float64, r.Len())
	for i := range values {
		values[i] = math.NaN()
	}
	return Series{Labels: labels, Values: values}
}

// set files a value under the nearest instant, since Prometheus keeps only milliseconds.
func (s Series) set(r Range, millis int64, value float64) {
	i := int(math.Round(float64(time.UnixMilli(millis).Sub(r.Start)) / float64(r.Step)))
	if i >= 0 && i < len(s.Values) {
		s.Values[i] = value
	}
}

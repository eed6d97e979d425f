package verdict

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/query"
)

// parallelQueries hides a remote Prometheus's latency without flooding it.
const parallelQueries = 4

// evaluator runs catalog expressions over one span, each only once.
type evaluator struct {
	querier query.Querier
	catalog *catalog.Catalog
	span    Span
	grid    query.Range
	// first and end bound the steps that saw the load.
	first, end int

	mu      sync.Mutex
	results map[string][]query.Series
}

func newEvaluator(querier query.Querier, cat *catalog.Catalog, span Span) *evaluator {
	e := &evaluator{querier: querier, catalog: cat, span: span, grid: span.Range(), results: map[string][]query.Series{}}
	e.first, e.end = span.LoadSteps()
	return e
}

// fetch evaluates expressions for series to return. Empty ones are skipped.
func (e *evaluator) fetch(ctx context.Context, exprs ...string) error {
	var missing []string
	for _, expr := range exprs {
		if _, ok := e.results[expr]; !ok && expr != "" {
			e.results[expr] = nil
			missing = append(missing, expr)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for _, expr := range missing {
		group.Go(func() error {
			series, err := e.catalog.Query(ctx, e.querier, expr, e.span.Window(), e.grid)
			e.mu.Lock()
			defer e.mu.Unlock()
			e.results[expr] = series
			return err
		})
	}
	return group.Wait()
}

func (e *evaluator) series(expr string) []query.Series { return e.results[expr] }

// present lists the steps of the load at which a series has a value.
func (e *evaluator) present(series query.Series) []int {
	var steps []int
	for i := e.first; i < e.end; i++ {
		if !math.IsNaN(series.Values[i]) {
			steps = append(steps, i)
		}
	}
	return steps
}

// seenDuringLoad returns the series of expr that had a value at some step of the load.
func (e *evaluator) seenDuringLoad(expr string) []query.Series {
	var seen []query.Series
	for _, series := range e.series(expr) {
		if len(e.present(series)) > 0 {
			seen = append(seen, series)
		}
	}
	return seen
}

// coverage is the share of the load's steps at which expr has any series.
func (e *evaluator) coverage(expr string) float64 {
	covered := map[int]bool{}
	for _, series := range e.series(expr) {
		for _, step := range e.present(series) {
			covered[step] = true
		}
	}
	return float64(len(covered)) / float64(max(1, e.end-e.first))
}

func (e *evaluator) loadSteps() []int {
	steps := make([]int, e.end-e.first)
	for i := range steps {
		steps[i] = e.first + i
	}
	return steps
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// agreement counts the labels that two sets share. It is negative if they differ in any.
func agreement(a, b map[string]string) int {
	shared := 0
	for name, value := range a {
		if other, ok := b[name]; ok {
			if other != value {
				return -1
			}
			shared++
		}
	}
	return shared
}

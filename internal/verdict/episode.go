package verdict

import (
	"math"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/query"
)

// minSamples is how many samples in a row make a finding, rather than noise.
const minSamples = 3

// episode is one finding holding for one subject.
type episode struct {
	catalog.Finding
	// rank is the finding's place in the catalog, where the more specific come first.
	rank   int
	labels map[string]string
	// steps are the steps of the load at which it held, in order.
	steps []int
	node  node
	// preexisting is set when it held before the load began.
	preexisting bool
	conclusive  bool
	explainedBy *episode
}

func (ep *episode) subject() string { return catalog.RenderLabels(ep.Subject, ep.labels) }
func (ep *episode) isCause() bool   { return ep.conclusive && ep.explainedBy == nil }

// episodes returns the findings that held long enough to count.
func (e *evaluator) episodes(system *topology) []*episode {
	var found []*episode
	for rank, finding := range e.catalog.Findings {
		for _, series := range e.series(finding.Condition) {
			steps := e.present(series)
			if !e.heldLongEnough(steps, finding.Sustained) {
				continue
			}
			ep := &episode{
				Finding: finding, rank: rank, labels: series.Labels, steps: steps, node: system.locate(series.Labels),
				preexisting: e.first > 0 && !math.IsNaN(series.Values[e.first-1]),
			}
			ep.conclusive = !finding.Symptom && (finding.Conclusive == "" || e.mostlyHolds(finding.Conclusive, ep))
			found = append(found, ep)
		}
	}
	return found
}

func (e *evaluator) heldLongEnough(steps []int, sustained bool) bool {
	needed := minSamples * e.span.Interval
	if sustained {
		needed = e.span.Window() + e.span.Interval
	}
	long := func(count int) bool { return time.Duration(count)*e.grid.Step >= needed }
	// A condition near its threshold flickers, and still counts if it holds for much of the load.
	if long(len(steps)) && 3*len(steps) >= e.end-e.first {
		return true
	}
	return slices.ContainsFunc(runs(steps), func(run []int) bool { return long(len(run)) })
}

func (e *evaluator) mostlyHolds(expr string, ep *episode) bool {
	return slices.ContainsFunc(e.series(expr), func(series query.Series) bool {
		return agreement(series.Labels, ep.labels) >= 0 && 2*len(valuesAt(series, ep.steps)) > len(ep.steps)
	})
}

// runs splits ordered steps where they are not consecutive.
func runs(steps []int) [][]int {
	var all [][]int
	start := 0
	for i := range steps {
		if i+1 == len(steps) || steps[i+1] != steps[i]+1 {
			all = append(all, steps[start:i+1])
			start = i + 1
		}
	}
	return all
}

// periods gives each step the time since the one before it, within the load.
func (e *evaluator) periods(steps []int) []Period {
	load := e.span.Load()
	var periods []Period
	for _, run := range runs(steps) {
		period := Period{Start: e.span.Sampled(run[0] - 1), End: e.span.Sampled(run[len(run)-1])}
		if period.Start.Before(load.Start) {
			period.Start = load.Start
		}
		periods = append(periods, period)
	}
	return periods
}

func valuesAt(series query.Series, steps []int) []float64 {
	var values []float64
	for _, step := range steps {
		if finite(series.Values[step]) {
			values = append(values, series.Values[step])
		}
	}
	return values
}

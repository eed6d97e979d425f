package traffic

import (
	"fmt"
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const (
	// Two latencies disagree when they are a tenth apart, and more than leastDifference: nginx logs whole milliseconds.
	leastDifference = 0.001
	// A client's own scheduling can add up to clientDelay seconds that no server sees.
	clientDelay = 0.005
	// untimedShare of the requests may lack a time without moving a p99 much.
	untimedShare = 0.001
)

type percentile struct {
	q       float64
	seconds **float64
}

func quantiles() []float64 { return []float64{0.5, 0.95, 0.99} }

func (t *Traffic) percentiles() []percentile {
	q := quantiles()
	return []percentile{{q[0], &t.P50Seconds}, {q[1], &t.P95Seconds}, {q[2], &t.P99Seconds}}
}

// takeLatency fills in the latency from views of the same requests.
func (t *Traffic) takeLatency(views []*view) {
	views = slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return v.mean == nil && len(v.quantiles) == 0 })
	if len(views) == 0 {
		return
	}
	nearest := views[0]
	// Those that time every request come first.
	stalled := slices.ContainsFunc(views, func(v *view) bool { return v.stalled.count > 0 })
	leavesOut := func(v *view) bool { return v.untimed > untimedShare*v.requests || stalled && v.stalled.count == 0 }
	whole := slices.DeleteFunc(slices.Clone(views), leavesOut)
	if len(whole) == 0 {
		whole = views[:1]
		t.LatencyIncomplete = fmt.Sprintf("%s has no time for %.0f of its %.0f requests", nearest.title(), nearest.untimed, nearest.requests)
	}
	// The kernel's time ends at the first byte. A server's log has the rest of a long answer too.
	if i := slices.IndexFunc(whole, func(v *view) bool { return v.name == catalog.FromKernel }); i >= 0 && i+1 < len(whole) {
		if _, kernel, logged := disagreement(whole[i], whole[i+1]); logged > kernel {
			whole[i], whole[i+1] = whole[i+1], whole[i]
		}
	}
	first := whole[0]
	t.MeanSeconds = first.mean
	for _, v := range whole {
		filled := t.fillPercentiles(v)
		if filled && v.name != t.Source && t.LatencySource == "" {
			t.LatencySource = v.name
		}
		if t.MeanSeconds == nil {
			t.MeanSeconds = v.mean
		}
		what, near, far := disagreement(first, v)
		if what == "" {
			continue
		}
		both := fmt.Sprintf("the %s was %s for %s, and %s for %s", what, catalog.Seconds.Format(near), first.title(), catalog.Seconds.Format(far), v.title())
		if _, hasP99 := first.quantiles[0.99]; filled && !hasP99 && near-far > clientDelay {
			t.LatencyIncomplete = both + ", which gave the p99; have the load tool print its own"
		} else {
			t.Notes = append(t.Notes, "The sources disagree: "+both+".")
		}
	}
}

// fillPercentiles adds those that are missing, kept in order with those that are there.
func (t *Traffic) fillPercentiles(v *view) (filled bool) {
	all := t.percentiles()
	for _, p := range all {
		seconds, known := v.quantiles[p.q]
		if !known || *p.seconds != nil {
			continue
		}
		for _, other := range all {
			if *other.seconds != nil && other.q < p.q {
				seconds = max(seconds, **other.seconds)
			} else if *other.seconds != nil {
				seconds = min(seconds, **other.seconds)
			}
		}
		*p.seconds, filled = &seconds, true
	}
	return filled
}

// disagreement is the mean or else the median, if two views differ on it.
func disagreement(a, b *view) (what string, ofA, ofB float64) {
	what, ofA, ofB = "median latency", a.quantiles[0.5], b.quantiles[0.5]
	if a.mean != nil && b.mean != nil {
		what, ofA, ofB = "mean latency", *a.mean, *b.mean
	}
	if min(ofA, ofB) == 0 || math.Abs(ofA-ofB) <= max(max(ofA, ofB)/10, leastDifference) {
		return "", 0, 0
	}
	return what, ofA, ofB
}

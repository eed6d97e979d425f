// Package traffic works out what a run's clients got. The verdict, the gates, the forecast and compare all use its one figure.
package traffic

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// Traffic is what clients got during the load. What no source gives is nil. Its JSON form is a public interface.
type Traffic struct {
	// Source counted the requests: the load tool by its name, "kernel", "nginx", "application" or "pgbouncer transactions".
	Source            string  `json:"source"`
	Requests          float64 `json:"requests"`
	RequestsPerSecond float64 `json:"requests_per_second"`
	// Unanswered is the requests that had been waiting for long when the load ended. They are not in Requests.
	Unanswered  float64  `json:"unanswered,omitempty"`
	MeanSeconds *float64 `json:"mean_seconds,omitempty"`
	P50Seconds  *float64 `json:"p50_seconds,omitempty"`
	P95Seconds  *float64 `json:"p95_seconds,omitempty"`
	P99Seconds  *float64 `json:"p99_seconds,omitempty"`
	// ErrorRatio is the share of requests that got a 5xx or a 429, were reset, or timed out.
	ErrorRatio *float64 `json:"error_ratio,omitempty"`
	// LatencySource and ErrorSource are set when another source than Source gave some of those figures.
	LatencySource string `json:"latency_source,omitempty"`
	ErrorSource   string `json:"error_source,omitempty"`
	// LatencyIncomplete and ErrorsIncomplete say why those figures are known to leave something out.
	LatencyIncomplete string `json:"latency_incomplete,omitempty"`
	ErrorsIncomplete  string `json:"errors_incomplete,omitempty"`
	// Notes say where sources disagree.
	Notes []string `json:"notes,omitempty"`

	// Failed is how many of Requests were errors, as far as is known.
	Failed float64 `json:"-"`
	// Steps is nil when only the load tool saw the requests.
	Steps *Steps `json:"-"`
}

// Steps has a value for each step of the run.
type Steps struct {
	// Requests is the answers a second, and InFlight the mean number of requests under way, or 0 if they were not timed.
	Requests, InFlight []float64
}

// ServedPerSecond leaves out the errors.
func (t *Traffic) ServedPerSecond() float64 {
	if t.Requests == 0 {
		return 0
	}
	return t.RequestsPerSecond * (1 - t.Failed/t.Requests)
}

// Measure returns nil when no source saw a request. The source nearest to the client counts the requests.
// A figure that it lacks comes from the next that saw the same requests.
func Measure(ctx context.Context, run *runseries.Run, times *timed.Times) (*Traffic, error) {
	views, err := readViews(ctx, run, times)
	if len(views) == 0 || err != nil {
		return nil, err
	}
	first := views[0]
	t := &Traffic{Source: first.name, Requests: first.requests, RequestsPerSecond: first.perSecond}
	var agreeing []*view
	for _, v := range views {
		if v.countsLike(first) {
			agreeing = append(agreeing, v)
		} else if v.name != catalog.FromPgBouncer { // a request may take any number of transactions
			t.Notes = append(t.Notes, fmt.Sprintf("The sources disagree: %s counted %.0f requests, and %s %.0f.", first.title(), first.requests, v.title(), v.requests))
		}
	}
	t.takeLatency(agreeing)
	t.takeErrors(agreeing)
	if first.partial != "" {
		t.LatencyIncomplete, t.ErrorsIncomplete = first.partial, first.partial
	}
	if i := slices.IndexFunc(views, func(v *view) bool { return v.stalled.count > 0 }); i >= 0 {
		stalled := views[i].stalled
		t.Unanswered = stalled.count
		why := fmt.Sprintf("%s still unanswered at the end, after %s", wereRequests(stalled.count), catalog.Seconds.Format(stalled.age))
		t.LatencyIncomplete, t.ErrorsIncomplete = why, why
	}
	// The kernel saw the load itself, even if it counted other units, such as statements for transactions.
	if i := slices.IndexFunc(views, func(v *view) bool { return v.steps != nil && (v.name == catalog.FromKernel || v.countsLike(first)) }); i >= 0 {
		t.Steps = views[i].stepsFor(first.requests)
	}
	return t, nil
}

func wereRequests(count float64) string {
	if math.Round(count) == 1 {
		return "1 request was"
	}
	return fmt.Sprintf("%.0f requests were", count)
}

// Phrases describes the traffic. A nil Traffic has none.
func (t *Traffic) Phrases() []string {
	if t == nil {
		return nil
	}
	phrases := []string{fmt.Sprintf("%s (%s)", catalog.PerSecond.Format(t.RequestsPerSecond), t.Source)}
	from := func(source string) {
		if source != "" {
			phrases[len(phrases)-1] += " (" + source + ")"
		}
	}
	for _, p := range t.percentiles() {
		if *p.seconds != nil {
			phrases = append(phrases, fmt.Sprintf("p%.0f %s", 100*p.q, catalog.Seconds.Format(**p.seconds)))
		}
	}
	if len(phrases) > 1 {
		from(t.LatencySource)
	} else if t.MeanSeconds != nil {
		phrases = append(phrases, "mean "+catalog.Seconds.Format(*t.MeanSeconds))
	}
	if t.ErrorRatio != nil {
		phrases = append(phrases, fmt.Sprintf("%.3g%% errors", *t.ErrorRatio*100))
		from(t.ErrorSource)
	}
	return phrases
}

// Caveats are sentences on what the figures leave out, and where sources disagree. A nil Traffic has none.
func (t *Traffic) Caveats() []string {
	if t == nil {
		return nil
	}
	var caveats []string
	for _, why := range slices.Compact([]string{t.LatencyIncomplete, t.ErrorsIncomplete}) {
		if why != "" {
			caveats = append(caveats, "Incomplete: "+why+".")
		}
	}
	return append(caveats, t.Notes...)
}

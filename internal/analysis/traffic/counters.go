package traffic

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/analysis/query"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const (
	// backgroundShare of the peak rate is taken for health checks and the like, not for the load.
	backgroundShare = 0.02
	// Requests have stalled when they are older than leastStall seconds and than stallFactor times
	// the p99, and hold stallShare of the time of all requests.
	leastStall, stallFactor, stallShare = 1, 2, 0.1
)

// counters reads a source on the server's side.
type counters struct {
	*runseries.Run
	catalog.TrafficSource
}

// view is nil if the source saw no request.
func (c counters) view(ctx context.Context) (*view, error) {
	if err := c.Fetch(ctx, c.Requests, c.Abandoned, c.InFlight); err != nil {
		return nil, err
	}
	_, last := c.Bracket()
	answers, left := c.Rates(c.Requests), c.Rates(c.Abandoned)
	if c.Total(answers)+c.Total(left)+c.at(c.InFlight, last) == 0 {
		return nil, nil
	}
	if err := c.Fetch(ctx, c.Expressions()...); err != nil {
		return nil, err
	}
	seconds := c.Rates(c.Times.Sum())
	v := &view{name: c.Name, requests: c.Total(answers), steps: &Steps{Requests: answers.Values, InFlight: seconds.Values}}
	var lastLoaded int
	v.perSecond, lastLoaded = c.pace(answers, left)
	// A load command hangs up on its last requests as it ends, and those have not failed.
	v.abandoned = c.TotalUntil(left, lastLoaded-1)
	if len(c.Series(c.Errors)) > 0 {
		v.failed = new(c.Increase(c.Errors))
	}
	timedRates := c.Rates(c.Times.Count())
	if count := c.Total(timedRates); count > 0 {
		v.mean = new(c.Total(seconds) / count)
		// A log has a line for each request that the load cut short as it ended.
		if before := c.TotalUntil(timedRates, lastLoaded); c.Name == catalog.FromNginx && before > count/2 {
			v.mean = new(c.TotalUntil(seconds, lastLoaded) / before)
		}
		if count < v.requests && !timed.Agree(count, v.requests) {
			v.untimed = v.requests - count
		}
	}
	if c.Name != catalog.FromKernel {
		v.partial = c.missed(answers)
	}
	return v, c.addLatency(ctx, v, lastLoaded)
}

// at is a gauge's value, or 0.
func (c counters) at(gauge string, step int) float64 {
	return runseries.Peak(c.Matching(gauge, nil).Values[step : step+1])
}

// pace returns the load's requests a second, and its last step. Where nothing
// says when the load ran, its requests do.
func (c counters) pace(answers, left query.Series) (perSecond float64, lastStep int) {
	if !c.Span.LoadStart.IsZero() {
		load := c.Span.Load()
		return c.Total(answers) / max(load.End.Sub(load.Start), time.Millisecond).Seconds(), c.End - 1
	}
	answered, all := answers.Values, slices.Clone(left.Values)
	for step := range all {
		all[step] += answered[step]
	}
	floor := backgroundShare * runseries.Peak(all)
	loaded := slices.DeleteFunc(c.LoadSteps(), func(step int) bool { return all[step] <= floor })
	if len(loaded) == 0 {
		return 0, c.End - 1
	}
	first, last := loaded[0], loaded[len(loaded)-1]
	perSecond = runseries.Mean(answered[first : last+1])
	if last-first >= 2 { // the load filled only a part of its outer steps
		perSecond = max(perSecond, runseries.Mean(answered[first+1:last]))
	}
	return perSecond, last
}

// missed says why a log's requests are known not to be the whole load.
func (c counters) missed(answers query.Series) string {
	if _, last := c.Bracket(); c.Background(answers, last) > c.Total(answers)/2 {
		return c.Name + " saw about as many requests without the load, so these are not the load's"
	}
	if c.Name != catalog.FromNginx {
		return ""
	}
	if !slices.ContainsFunc(c.Series(c.Requests), func(s query.Series) bool { return !c.System.OffPath(c.System.Locate(s.Labels)) }) {
		return "the load did not go through nginx"
	}
	losesLines := []string{"nginx_access_log", "nginx_log_format", "nginx_totals", "nginx_log_flush", "unparsed_lines"}
	for _, s := range c.Series(catalog.Blind) {
		if slices.Contains(losesLines, s.Labels["reading"]) && len(c.Present(s)) > 0 {
			return "the requests in " + s.Labels["subject"] + " could not be counted (see `pinchpoint check`)"
		}
	}
	return ""
}

func (c counters) quantile(ctx context.Context, h catalog.Histogram, q float64) (float64, error) {
	expr := h.Quantile(q)
	if expr == "" {
		return math.NaN(), nil
	}
	from, to := c.Bracket()
	series, err := c.Over(ctx, expr, from, to)
	if len(series) == 0 || err != nil {
		return math.NaN(), err
	}
	return series[0].Values[0], nil
}

func (c counters) addLatency(ctx context.Context, v *view, lastLoaded int) error {
	v.quantiles = map[float64]float64{}
	for _, q := range quantiles() {
		seconds, err := c.quantile(ctx, c.Times, q)
		if err != nil {
			return err
		}
		if runseries.Finite(seconds) {
			v.quantiles[q] = seconds
		}
	}
	if c.Unanswered.Sum() == "" {
		return nil
	}
	return c.addUnanswered(ctx, v, lastLoaded)
}

// addUnanswered counts the requests that got no answer at their age. Those that are younger than a
// percentile say nothing of it: they are a healthy load's last, or were reset at once.
func (c counters) addUnanswered(ctx context.Context, v *view, lastLoaded int) error {
	_, last := c.Bracket()
	closed, ages := c.Rates(c.Abandoned), c.Rates(c.Unanswered.Sum())
	waiting, oldest := c.at(c.InFlight, last), c.at(c.Oldest, last)
	if v.steps.Requests[last] > 0 { // the others may be young
		waiting = min(waiting, 1)
	}
	atEnd := c.Total(closed) - c.TotalUntil(closed, lastLoaded-1) + waiting
	waited := c.Total(ages) - c.TotalUntil(ages, lastLoaded-1) + waiting*oldest
	if waited > atEnd*max(leastStall, stallFactor*v.quantiles[0.99]) && waited >= stallShare*(waited+c.Increase(c.Times.Sum())) {
		v.stalled = stall{atEnd, waited / atEnd}
	}

	unanswered := c.Total(closed) + waiting
	age := (c.Total(ages) + waiting*oldest) / unanswered
	for _, q := range quantiles() {
		if unanswered == 0 || age <= v.quantiles[q] {
			continue
		}
		var err error
		seconds, rank := oldest, q*(v.requests+unanswered)
		if rank <= v.requests {
			seconds, err = c.quantile(ctx, c.Times, rank/v.requests)
		} else if among := rank - v.requests; among <= c.Total(closed) {
			seconds, err = c.quantile(ctx, c.Unanswered, among/c.Total(closed))
		}
		if err != nil {
			return err
		}
		if seconds > v.quantiles[q] {
			v.quantiles[q] = seconds
		}
	}
	return nil
}

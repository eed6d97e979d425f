package compare

import (
	"context"
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/query"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/analysis/verdict"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// Run is one column of a comparison.
type Run struct {
	Name    string           `json:"name"`
	Verdict verdict.Finding  `json:"verdict"`
	Traffic *traffic.Traffic `json:"traffic,omitempty"`
	// Throughput is the requests a second that did not fail, and Latency their mean time in seconds.
	Throughput *Measured `json:"throughput,omitempty"`
	Latency    *Measured `json:"mean_latency_seconds,omitempty"`
	Services   []Service `json:"services"`
	// Settings are what someone may have changed between runs.
	Settings []Setting `json:"settings"`
	// Times are where requests waited, and how long they held what they waited for.
	Times []Time `json:"times"`
}

// Service is a service that took part in a run.
type Service struct {
	Name      string `json:"name"`
	Processes int    `json:"processes"`
	Threads   int    `json:"threads"`
	// Workers is the size of its largest group of threads that were in use, or 0 if threads were hidden.
	Workers           int      `json:"workers,omitempty"`
	Cores             *float64 `json:"cpu_cores,omitempty"`
	SwitchesPerSecond *float64 `json:"context_switches_per_second,omitempty"`
}

// TimeKind is what a Time measures.
type TimeKind string

// The kinds of time.
const (
	QueueTime    TimeKind = "queue"
	PoolWait     TimeKind = "pool_wait"
	PoolHold     TimeKind = "pool_hold"
	DatabaseTime TimeKind = "database"
)

// Time is a waiting time or a service time, in seconds.
type Time struct {
	Kind    TimeKind `json:"kind"`
	Subject string   `json:"subject"`
	Measured
}

// Summarize reads from a run what a comparison needs.
func Summarize(ctx context.Context, name string, run *runseries.Run) (Run, error) {
	result, err := verdict.Analyze(ctx, run, 0)
	if err != nil {
		return Run{}, err
	}
	exprs := catalog.SizingExpressions()
	for _, resource := range run.Catalog.Resources {
		exprs = append(exprs, resource.WithSubject(resource.Limit))
	}
	if err := run.Fetch(ctx, exprs...); err != nil {
		return Run{}, err
	}
	summary := Run{Name: name, Verdict: result.Verdict, Traffic: result.Traffic}
	if result.Traffic != nil {
		summary.Throughput, summary.Latency = performance(run, result.Traffic)
	}
	r := reader{run}
	summary.Services, summary.Settings = r.services()
	summary.Settings = append(summary.Settings, r.settings()...)
	summary.Times = r.times()
	return summary, nil
}

// performance is the traffic's own figures, with the noise of its steps.
func performance(run *runseries.Run, load *traffic.Traffic) (throughput, latency *Measured) {
	var rates, means []float64
	if steps := load.Steps; steps != nil {
		// The first step is only partly under load.
		for _, step := range run.LoadSteps()[min(1, run.End-run.First):] {
			rates = append(rates, steps.Requests[step])
			if mean := steps.InFlight[step] / steps.Requests[step]; runseries.Finite(mean) {
				means = append(means, mean)
			}
		}
	}
	throughput = &Measured{Value: load.ServedPerSecond(), Noise: noiseOf(rates, 1)}
	if load.MeanSeconds != nil {
		latency = &Measured{Value: *load.MeanSeconds, Noise: noiseOf(means, 1)}
	}
	return throughput, latency
}

type reader struct{ *runseries.Run }

// named adds the host to a name, in a run that has several.
func (r reader) named(name string, labels map[string]string) string {
	if len(r.System.Hosts()) > 1 {
		return name + "@" + labels["host"]
	}
	return name
}

// tookPart tells the services under test from the rest of the host.
func (r reader) tookPart(labels map[string]string) bool {
	if labels["service"] == "" {
		return true
	}
	clients := r.Matching(catalog.ServiceClients, labels)
	return !r.System.OffPath(r.System.Locate(labels)) &&
		(runseries.Peak(runseries.ValuesAt(clients, r.LoadSteps())) > 0 || r.Typical(r.Matching(catalog.ServiceCPU, labels)) >= 0.01)
}

func (r reader) isDatabase(node runseries.Node) bool {
	return slices.ContainsFunc(r.Series(catalog.DatabaseLimit), func(s query.Series) bool { return r.System.Locate(s.Labels) == node })
}

func (r reader) times() []Time {
	times := []Time{}
	for _, source := range []struct {
		kind          TimeKind
		expr, subject string
	}{
		{QueueTime, catalog.ServiceQueueTime, "{service}"}, {PoolWait, catalog.PoolWait, "{kind}/{pool}"},
		{PoolHold, catalog.PoolHold, "{kind}/{pool}"}, {DatabaseTime, catalog.DatabaseTime, "{server}"},
	} {
		for _, series := range r.Series(source.expr) {
			if m := measure(runseries.ValuesAt(series, r.SettledSteps()), r.WindowSteps()); m != nil && r.tookPart(series.Labels) {
				times = append(times, Time{source.kind, r.named(catalog.RenderLabels(source.subject, series.Labels), series.Labels), *m})
			}
		}
	}
	return times
}

func known(value float64) *float64 {
	if math.IsNaN(value) {
		return nil
	}
	return &value
}

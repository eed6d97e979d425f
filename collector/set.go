package collector

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/pinchpoint/pinchpoint/internal/exporter/monotonic"
	"github.com/pinchpoint/pinchpoint/internal/exporter/sharedread"
)

// Options configure a Set.
type Options struct {
	Logger *slog.Logger
	// Timeout is the longest that one reading may take.
	Timeout time.Duration
	// Explain makes collectors describe what they found, for `check`.
	Explain bool
}

// Set reads its collectors side by side, so that one that is broken or stuck
// costs only its own metrics.
type Set struct {
	declared
	success, duration, unreadable, fromZero *Metric

	members []*member
	timeout time.Duration
}

type member struct {
	Entry
	source *sharedread.Source[*Sink]
	log    *onceLog
}

// Outcome is what one collector made of one reading.
type Outcome struct {
	Entry
	Err   error
	Found []string
	Gaps  []Gap

	sink *Sink
	took time.Duration
}

// NewSet returns a Set of entries.
func NewSet(opts Options, entries ...Entry) *Set {
	s := &Set{timeout: opts.Timeout}
	s.success = s.gauge("scrape_collector_success", "Whether the collector read its source in this scrape. Left out for a source that this host does not have.", "collector", "server").mergedByMin()
	s.duration = s.gauge("scrape_collector_duration_seconds", "Time that this scrape waited for the collector.", "collector", "server").mergedByMax()
	s.unreadable = s.gauge("unreadable", "1 for each reading that is left out because it could not be taken. `pinchpoint check` gives the fix.", "collector", "reading", "subject").mergedByMax()
	s.fromZero = s.gauge(strings.TrimPrefix(monotonic.FromZeroMetric, namespace),
		"1 for each counter or histogram whose series begin at their first event: one that this scrape lacks has counted nothing yet.", monotonic.FromZeroLabel)
	for _, entry := range entries {
		var samples, labels int // of the last reading, which the next is likely to match
		s.members = append(s.members, &member{
			Entry: entry,
			log:   newOnceLog(opts.Logger, entry),
			source: sharedread.NewSource(opts.Timeout, func(ctx context.Context) (*Sink, error) {
				sink := &Sink{explain: opts.Explain, samples: make([]sample, 0, samples), labels: make([]string, 0, labels)}
				err := entry.Collector.Collect(ctx, sink)
				samples, labels = len(sink.samples), len(sink.labels)
				return sink, blameOwnLimit(sink, err)
			}),
		})
	}
	return s
}

// Entries lists the collectors, in the order given.
func (s *Set) Entries() []Entry {
	entries := make([]Entry, len(s.members))
	for i, m := range s.members {
		entries[i] = m.Entry
	}
	return entries
}

// Start begins the collectors' background work and returns once it is ready, or
// after the timeout. The returned function ends that work and closes the collectors.
func (s *Set) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var starting, running sync.WaitGroup
	for _, m := range s.members {
		if preparer, ok := m.Collector.(Preparer); ok {
			preparer.Prepare()
		}
	}
	for _, m := range s.members {
		if runner, ok := m.Collector.(Runner); ok {
			starting.Add(1)
			running.Go(func() { runner.Run(ctx, sync.OnceFunc(starting.Done)) })
		}
	}
	s.await(&starting)
	return func() {
		cancel()
		for _, m := range s.members {
			if closer, ok := m.Collector.(io.Closer); ok {
				running.Go(func() { _ = closer.Close() }) // nothing can be done about it at exit
			}
		}
		s.await(&running)
	}
}

// await gives up after the timeout, since a source can block in the kernel for ever.
func (s *Set) await(group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(s.timeout):
	}
}

// Read takes one reading from every collector, waiting no longer than ctx allows.
func (s *Set) Read(ctx context.Context) []Outcome {
	ctx, cancel := context.WithTimeout(sharedread.Since(ctx, time.Now()), s.timeout)
	defer cancel()
	pending := make([]sharedread.Pending[*Sink], len(s.members))
	for i, m := range s.members {
		pending[i] = m.source.Ask(ctx)
	}
	outcomes := make([]Outcome, len(s.members))
	for i, m := range s.members {
		sink, took, err := pending[i].Await(ctx)
		if sink == nil {
			sink = &Sink{}
		}
		outcomes[i] = Outcome{Entry: m.Entry, Err: err, Found: sink.found, Gaps: sink.gaps, sink: sink, took: took}
		if !errors.Is(ctx.Err(), context.Canceled) { // a scraper that hangs up says nothing of the source
			m.log.record(outcomes[i])
		}
	}
	return outcomes
}

// Gather reads every collector and returns the metrics, sorted by name.
func (s *Set) Gather(ctx context.Context) []*dto.MetricFamily {
	own := &Sink{}
	sinks := []*Sink{own}
	// A collector that gave nothing cannot vouch for what is absent, even for another server's.
	silent := map[string]bool{}
	for _, outcome := range s.Read(ctx) {
		for _, m := range outcome.Collector.Metrics() {
			if m.countsFromZero {
				silent[m.Name] = silent[m.Name] || len(outcome.sink.samples) == 0
			}
		}
		if errors.Is(outcome.Err, ErrAbsent) {
			continue
		}
		sinks = append(sinks, outcome.sink)
		own.Add(s.success, boolValue(outcome.Err == nil), outcome.Name, outcome.Server)
		own.Add(s.duration, outcome.took.Seconds(), outcome.Name, outcome.Server)
		for _, gap := range outcome.Gaps {
			own.Add(s.unreadable, 1, outcome.Name, gap.Reading, gap.Subject)
		}
	}
	for name, isSilent := range silent {
		if !isSilent {
			own.Add(s.fromZero, 1, name)
		}
	}
	return families(sinks)
}

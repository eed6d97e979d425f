package loadrun

import (
	"context"
	"io"
	"os"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/pinchpoint/pinchpoint/internal/record/recording"
)

// sampler takes a round at every tick, through all phases of a run.
type sampler struct {
	*Run
	gather   Gather
	writer   *recording.Writer
	writeErr error
	progress *progress
	// summary is the load tool's, which joins the rounds after it has ended.
	summary []*dto.MetricFamily

	ticker      *time.Ticker
	start, last time.Time
}

// newSampler takes the first round at once.
func (r *Run) newSampler(ctx context.Context, gather Gather, out io.Writer, header recording.Header) (*sampler, error) {
	s := &sampler{Run: r, gather: gather, start: time.Now(), ticker: time.NewTicker(r.plan.Interval)}
	var err error
	if s.writer, err = recording.NewWriter(out, header, s.start); err != nil {
		return nil, err
	}
	if r.line != nil {
		s.progress = startProgress(ctx, r.line, r.catalog, s.writer)
	}
	s.round(ctx)
	return s, nil
}

// now follows the monotonic clock, so that setting the time does not bend the run.
func (s *sampler) now() time.Time { return s.start.Add(time.Since(s.start)) }

// sampleFor samples up to the round nearest to the end of length, and says
// whether it got there without a signal.
func (s *sampler) sampleFor(ctx context.Context, phase string, length time.Duration, signals <-chan os.Signal) bool {
	began := s.now()
	for {
		if _, stopped := s.next(ctx, phase, began, signals); stopped {
			return false
		}
		if s.last.Sub(began) >= length-s.plan.Interval/2 {
			return true
		}
	}
}

// sampleUntil samples until stop delivers, and returns what it delivered.
func (s *sampler) sampleUntil(ctx context.Context, phase string, stop <-chan os.Signal) os.Signal {
	began := s.now()
	for {
		if signal, stopped := s.next(ctx, phase, began, stop); stopped {
			return signal
		}
	}
}

func (s *sampler) next(ctx context.Context, phase string, began time.Time, stop <-chan os.Signal) (signal os.Signal, stopped bool) {
	if s.progress != nil {
		s.progress.report(phase, s.now().Sub(began))
	}
	select {
	case signal = <-stop:
		return signal, true
	case <-s.ticker.C:
		s.round(ctx)
		return nil, false
	}
}

// round waits for its sources for most of an interval, so that a stuck one never delays the next.
func (s *sampler) round(ctx context.Context) {
	time.Sleep(s.last.Add(time.Millisecond).Sub(s.now())) // two ticks can arrive together after a stall
	s.last = s.now()
	round, cancel := context.WithTimeout(ctx, s.plan.Interval*9/10)
	defer cancel()
	for _, t := range s.targets {
		t.begin(ctx)
	}
	scrapes := []recording.Scrape{recording.FromFamilies(s.self, append(s.gather(round), s.summary...))}
	for _, t := range s.targets {
		if scrape, ok := t.await(round, s.logger); ok {
			scrapes = append(scrapes, scrape)
		}
	}
	s.check(s.writer.Round(s.last, scrapes...))
}

// check reports the first failed write. The load is the user's, so it goes on.
func (s *sampler) check(err error) {
	if err != nil && s.writeErr == nil {
		s.writeErr = err
		s.logger.Error("Cannot write the recording; it ends here", "cause", err)
	}
}

func (s *sampler) close() error {
	s.ticker.Stop()
	if s.progress != nil {
		s.progress.stop()
	}
	return s.writer.Close()
}

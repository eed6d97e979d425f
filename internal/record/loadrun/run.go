// Package loadrun records this host, and any other endpoints, while load runs.
package loadrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/version"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording"
)

// Plan says what to record, and for how long.
type Plan struct {
	Interval time.Duration
	// Scrape lists the URLs of endpoints that join the run.
	Scrape []string

	// Command is the load, which has a baseline before it and a cool-down after it.
	Command            []string
	Baseline, CoolDown time.Duration
	// Duration is how long to record when there is no Command.
	Duration time.Duration
}

// Console is where a run talks to its user.
type Console struct {
	// Output takes the load's output. Logger writes to it too.
	Output io.Writer
	Logger *slog.Logger
	// Terminal says that Output can show a status line.
	Terminal bool
}

// Outcome is how a run ended.
type Outcome struct {
	// LoadErr is set when the load command failed, other than by Ctrl-C.
	LoadErr error
	// WriteErr is set when the recording stops short of the run's end.
	WriteErr error
}

// Run is a checked Plan. It records once.
type Run struct {
	plan    Plan
	catalog *catalog.Catalog
	self    recording.Target
	targets []*target
	load    *load
	logger  *slog.Logger
	line    *statusLine
}

// New checks a plan. It starts nothing.
func New(plan Plan, cat *catalog.Catalog, console Console) (*Run, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	r := &Run{plan: plan, catalog: cat, logger: console.Logger, self: recording.Target{Job: "pinchpoint", Instance: hostname, Host: hostname}}
	if console.Terminal {
		r.line = &statusLine{terminal: console.Output}
		r.logger = slog.New(asideHandler{console.Logger.Handler(), r.line})
		console.Output = r.line
	}
	if r.targets, err = parseTargets(plan.Scrape, hostname); err != nil {
		return nil, err
	}
	if len(plan.Command) > 0 {
		if r.load, err = newLoad(plan.Command, console.Output); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Logger is the one for collectors to use during the run.
func (r *Run) Logger() *slog.Logger { return r.logger }

// LoadPID is the load command's PID while it runs, and otherwise 0.
func (r *Run) LoadPID() int {
	if r.load == nil {
		return 0
	}
	return int(r.load.pid.Load())
}

// Gather reads this host's collectors, and gives up on those that outlast ctx.
type Gather func(ctx context.Context) []*dto.MetricFamily

// Record carries out the plan and writes the recording to out. A signal ends
// the phase that it arrives in. After an error there is nothing to judge.
func (r *Run) Record(ctx context.Context, gather Gather, out io.Writer, signals <-chan os.Signal) (Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	header := recording.Header{Version: version.Version, Interval: r.plan.Interval}
	if r.load != nil {
		header.Program = filepath.Base(r.plan.Command[0])
	}
	s, err := r.newSampler(ctx, gather, out, header)
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot write the recording: %w", err)
	}
	var outcome Outcome
	if r.load == nil {
		s.sampleFor(ctx, "recording", r.plan.Duration, signals)
	} else {
		outcome.LoadErr, err = r.aroundLoad(ctx, s, signals)
	}
	outcome.WriteErr = s.close()
	return outcome, err
}

func (r *Run) aroundLoad(ctx context.Context, s *sampler, signals <-chan os.Signal) (loadErr, err error) {
	if !s.sampleFor(ctx, "baseline", r.plan.Baseline, signals) {
		return nil, errors.New("interrupted before the load started")
	}
	if s.writeErr != nil {
		return nil, fmt.Errorf("cannot write the recording: %w", s.writeErr)
	}
	if err := r.load.start(); err != nil {
		return nil, err
	}
	s.check(s.writer.LoadStarted(s.now()))

	var end time.Time
	stoppedFor := make(chan os.Signal, 1)
	go func() {
		signal := r.load.supervise(signals)
		end = s.now()
		stoppedFor <- signal
	}()
	signal := s.sampleUntil(ctx, loadPhase, stoppedFor)
	status := r.load.exitStatus()
	s.check(s.writer.LoadEnded(end, status))
	if summary, ok := r.load.summary.Summary(); ok {
		s.summary = []*dto.MetricFamily{summary.Family()}
	}

	if signal == nil || signal == os.Interrupt { // whoever sends another signal will not wait long
		s.sampleFor(ctx, "cool-down", r.plan.CoolDown, signals)
	}
	switch {
	case signal == os.Interrupt:
	case signal != nil:
		loadErr = fmt.Errorf("the load command was cut short, as pinchpoint got the signal %q", signal)
	case status != 0:
		loadErr = fmt.Errorf("the load command failed: %v", r.load.cmd.ProcessState)
	}
	return loadErr, nil
}

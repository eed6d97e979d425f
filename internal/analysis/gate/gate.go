// Package gate holds a verdict to the limits that a CI job sets.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/analysis/verdict"
	"github.com/pinchpoint/pinchpoint/internal/cli/termtext"
)

// Limits are the gates. The zero value passes everything.
type Limits struct {
	NoFinding  bool
	p99        *time.Duration
	errorRatio *float64
}

// SetP99 reads a duration.
func (l *Limits) SetP99(text string) error {
	limit, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || limit <= 0 {
		return fmt.Errorf("%q is no limit: give a positive duration, such as 250ms", text)
	}
	l.p99 = &limit
	return nil
}

// SetErrorRatio reads a ratio or a percentage. It refuses 1, which could never fail and may mean 1%.
func (l *Limits) SetErrorRatio(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		limit /= 100
	}
	if inRange := limit >= 0 && limit < 1; err != nil || !inRange {
		return fmt.Errorf("%q is no limit: give a ratio from 0 to below 1, such as 0.01, or a percentage, such as 1%%", text)
	}
	l.errorRatio = &limit
	return nil
}

// Check returns an error that names each failed gate. A gate whose figure is
// missing or incomplete fails, since a job must not pass because it was blind.
func (l *Limits) Check(result *verdict.Result) error {
	load := cmp.Or(result.Traffic, &traffic.Traffic{})
	return errors.Join(l.checkP99(load.P99Seconds, load.LatencyIncomplete), l.checkErrors(load.ErrorRatio, load.ErrorsIncomplete), l.checkFindings(result))
}

func (l *Limits) checkP99(seconds *float64, incomplete string) error {
	switch {
	case l.p99 == nil:
	case seconds != nil && *seconds > l.p99.Seconds():
		return fmt.Errorf("--fail-on.p99 failed: p99 was %v, above %v", time.Duration(*seconds*float64(time.Second)).Round(time.Microsecond), *l.p99)
	case incomplete != "":
		return fmt.Errorf("--fail-on.p99 failed: the latency is incomplete, as %s", termtext.Safe(incomplete))
	case seconds == nil:
		return errors.New("--fail-on.p99 failed: no request times were seen that give a p99; run as root, have the load tool print its percentiles, or --scrape the application")
	}
	return nil
}

func (l *Limits) checkErrors(ratio *float64, incomplete string) error {
	switch {
	case l.errorRatio == nil:
	case ratio != nil && *ratio > *l.errorRatio:
		return fmt.Errorf("--fail-on.error-rate failed: %.4g%% of responses were errors, above %.4g%%", 100**ratio, 100**l.errorRatio)
	case incomplete != "":
		return fmt.Errorf("--fail-on.error-rate failed: the errors are incomplete, as %s", termtext.Safe(incomplete))
	case ratio == nil:
		return errors.New("--fail-on.error-rate failed: no response statuses were seen; use a load tool that counts errors, send the load through nginx, or --scrape the application")
	}
	return nil
}

func (l *Limits) checkFindings(result *verdict.Result) error {
	switch {
	case !l.NoFinding:
	case len(result.Findings) > 0:
		first := result.Findings[0]
		return fmt.Errorf("--fail-on.finding failed: %s on %s", first.ID, termtext.Safe(first.Subject))
	case result.Verdict.ID == verdict.Inconclusive:
		return fmt.Errorf("--fail-on.finding failed: the run is inconclusive, as %s", termtext.Safe(result.Verdict.Title))
	}
	return nil
}

// Package collector turns readings into metrics, one file a source.
// Collectors report facts and judge nothing; judgement is in the catalog.
package collector

import (
	"context"
	"errors"
)

// Collector reads one source.
type Collector interface {
	// Metrics lists all that Collect can emit. The metrics reference is made from it.
	Metrics() []*Metric
	// Collect takes a fresh reading. Calls never overlap. What it emitted before
	// it returned an error is kept.
	Collect(ctx context.Context, sink *Sink) error
}

// Runner is a Collector with work between scrapes, such as following a log.
type Runner interface {
	// Run works until ctx ends. It calls ready once a scrape would miss nothing.
	Run(ctx context.Context, ready func())
}

// Preparer is a Collector with work that must be done before any other connects to its source.
type Preparer interface{ Prepare() }

// Entry places a Collector in a Set. A Collector that is also an io.Closer is
// closed when the Set stops.
type Entry struct {
	// Name is the value of the collector label.
	Name string
	// Server tells apart several entries of one Name, as in "127.0.0.1:5432".
	Server string
	// Named is set when the user asked for this source, so that its failure fails `check`.
	Named     bool
	Collector Collector
}

// ErrAbsent is wrapped by a Collector whose source does not exist on this host.
// That is neither a success nor a failure, so neither is reported.
var ErrAbsent = errors.New("not found")

// FixableError is a failure whose remedy is known.
type FixableError struct {
	Err error
	// Fix is exact: the capability, the GRANT or the flag.
	Fix string
}

func (e *FixableError) Error() string { return e.Err.Error() }
func (e *FixableError) Unwrap() error { return e.Err }

// FixOf returns the remedy that err carries, if any.
func FixOf(err error) string {
	if fixable, ok := errors.AsType[*FixableError](err); ok {
		return fixable.Fix
	}
	return ""
}

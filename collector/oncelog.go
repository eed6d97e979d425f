package collector

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/pinchpoint/pinchpoint/internal/fresh"
)

// maxLoggedGaps bounds the memory of a host whose services keep changing names.
const maxLoggedGaps = 4096

// onceLog logs a collector's troubles when they begin, not on every scrape.
type onceLog struct {
	logger *slog.Logger

	mu      sync.Mutex
	failing bool
	fix     string
	gaps    map[[2]string]bool
}

func newOnceLog(logger *slog.Logger, entry Entry) *onceLog {
	logger = logger.With("collector", entry.Name)
	if entry.Server != "" {
		logger = logger.With("server", entry.Server)
	}
	return &onceLog{logger: logger, gaps: map[[2]string]bool{}}
}

func (l *onceLog) record(outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recordError(outcome.Err)
	for _, gap := range outcome.Gaps {
		key := [2]string{gap.Reading, gap.Subject}
		if !l.gaps[key] && len(l.gaps) < maxLoggedGaps {
			l.gaps[key] = true
			l.logger.Warn("Cannot read", "reading", gap.Reading, "subject", gap.Subject, "cause", gap.Cause, "fix", gap.Fix)
		}
	}
}

// recordError tells causes apart by their fix, since an error's text can hold
// details that change on every try, such as a local port.
func (l *onceLog) recordError(err error) {
	switch {
	case errors.Is(err, ErrAbsent):
		l.logger.Debug("Nothing to collect", "cause", err)
		l.failing = false
	case err == nil:
		if l.failing {
			l.logger.Info("Collector recovered")
		}
		l.failing = false
	case l.failing && (FixOf(err) == l.fix || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fresh.ErrStuck)):
	default:
		l.failing, l.fix = true, FixOf(err)
		l.logger.Warn("Collector failed", "cause", err, "fix", l.fix)
	}
}

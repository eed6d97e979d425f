package collector

import (
	"strings"
	"time"
)

// risingMemory is how long a counter is remembered after its last reading.
const risingMemory = time.Hour

// risingCounters turns counts that start again, as a restarted service's do, into counters that never fall.
type risingCounters struct {
	now      time.Time
	counters map[risingKey]*risingCounter
}

type risingKey struct {
	metric *Metric
	labels string
}

type risingCounter struct {
	origin      string
	last, total float64
	seen        time.Time
}

// begin starts a reading.
func (r *risingCounters) begin(now time.Time) {
	if r.now = now; r.counters == nil {
		r.counters = map[risingKey]*risingCounter{}
	}
	for key, c := range r.counters {
		if now.Sub(c.seen) > risingMemory {
			delete(r.counters, key)
		}
	}
}

// add emits the counter. When origin changes, the new origin's past is not counted.
func (r *risingCounters) add(sink *Sink, m *Metric, origin string, count float64, labels ...string) {
	key := risingKey{m, strings.Join(labels, "\x00")}
	c := r.counters[key]
	switch {
	case c == nil:
		c = &risingCounter{total: count}
		r.counters[key] = c
	case c.origin != origin:
	case count < c.last:
		c.total += count
	default:
		c.total += count - c.last
	}
	c.origin, c.last, c.seen = origin, count, r.now
	sink.Add(m, c.total, labels...)
}

//go:build integration

package timing

import (
	"errors"
	"time"
)

// moment brackets an event in the kernel between two readings of the clock. A busy machine widens it, and fails no test.
type moment struct{ before, after time.Time }

func during(action func()) moment {
	before := time.Now()
	action()
	return moment{before, time.Now()}
}

// span is the least and the most seconds that can lie between two moments.
type span struct{ least, most float64 }

func (m moment) until(later moment) span {
	return span{later.before.Sub(m.after).Seconds(), later.after.Sub(m.before).Seconds()}
}

type spans []span

// total returns an error unless a metric is within 10% of the spans' sum.
func (all spans) total(r reading, name string, labels ...string) error {
	var sum span
	for _, s := range all {
		sum.least, sum.most = sum.least+s.least, sum.most+s.most
	}
	return r.within(0.9*sum.least, 1.1*sum.most, name, labels...)
}

// check returns an error unless a histogram holds the spans and nothing else.
func (all spans) check(r reading, histogram string, labels ...string) error {
	return errors.Join(r.is(len(all), histogram+"_count", labels...), all.total(r, histogram+"_sum", labels...))
}

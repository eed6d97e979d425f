package collector

import "strings"

// maxCarriedSeries bounds memory. Series past it are emitted as reported.
const maxCarriedSeries = 4096

// carriedTotals emits a server's counters so that they do not fall when it
// restarts. The zero value is ready to use.
type carriedTotals struct{ series map[carriedKey]carriedTotal }

type carriedKey struct {
	metric *Metric
	labels string
}

type carriedTotal struct{ earlier, latest float64 }

func (c *carriedTotals) add(sink *Sink, m *Metric, reported float64, labels ...string) {
	if c.series == nil {
		c.series = map[carriedKey]carriedTotal{}
	}
	key := carriedKey{m, strings.Join(labels, "\x00")}
	total, known := c.series[key]
	if reported < total.latest {
		total.earlier += total.latest
	}
	total.latest = reported
	if known || len(c.series) < maxCarriedSeries {
		c.series[key] = total
	}
	sink.Add(m, total.earlier+reported, labels...)
}

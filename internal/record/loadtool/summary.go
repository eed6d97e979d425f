// Package loadtool reads the summary that a load tool prints when it ends.
package loadtool

import (
	"math"
	"net/http"
)

// Summary is what a load tool saw of its own run. Every figure is finite, and none is negative.
type Summary struct {
	// Tool is wrk, hey, ab, k6, vegeta, pgbench, h2load, ghz, locust or jmeter.
	Tool string
	// Requests counts those that ended, well or badly. pgbench's are transactions, not statements.
	Requests float64
	// PerSecond is Requests over the time that the tool measured.
	PerSecond float64
	// Failed counts sure errors: 5xx, 429, resets, refusals, time-outs, and gRPC codes of those
	// kinds. There were between Failed and Failed+MaybeFailed. It is nil if the summary cannot tell.
	Failed *float64
	// MaybeFailed counts further failures, which the tool does not tell from a harmless 4xx.
	MaybeFailed float64
	// MeanSeconds is the mean latency, if the tool measures it.
	MeanSeconds *float64
	// Quantiles holds the latency in seconds at those of 0.5, 0.95 and 0.99 that the tool gives.
	Quantiles map[float64]float64
	// Untimed counts requests that are in Requests, but not in the mean and the quantiles.
	// ghz alone has them in its mean.
	Untimed float64
}

// The shortest latencies that whole milliseconds give to within a tenth.
const (
	leastRounded   = 0.005
	leastTruncated = 0.010
)

// setLatency keeps a latency that we have a place for, under any tool's name for it.
// Below least, the tool's rounding leaves it more than a tenth uncertain.
func (s *Summary) setLatency(name string, seconds, least float64) {
	if seconds == 0 || seconds < least || !isAmount(seconds) {
		return
	}
	var quantile float64
	switch name {
	case "mean", "avg":
		s.MeanSeconds = &seconds
		return
	case "50", "50%", "50th", "p(50)", "med", "median":
		quantile = 0.5
	case "95", "95%", "95th", "p(95)", "p95":
		quantile = 0.95
	case "99", "99%", "99th", "p(99)", "p99":
		quantile = 0.99
	default:
		return
	}
	if s.Quantiles == nil {
		s.Quantiles = map[float64]float64{}
	}
	s.Quantiles[quantile] = seconds
}

// addsUp is false for an empty run, and for figures that no run can have.
func (s *Summary) addsUp() bool {
	var failed float64
	if s.Failed != nil {
		failed = *s.Failed
	}
	for _, figure := range []float64{s.Requests, s.PerSecond, failed, s.MaybeFailed, s.Untimed} {
		if !isAmount(figure) {
			return false
		}
	}
	return s.Requests > 0 && s.PerSecond > 0 && failed+s.MaybeFailed <= s.Requests && s.Untimed <= s.Requests
}

func isAmount(figure float64) bool { return figure >= 0 && !math.IsInf(figure, 0) }

// isErrorStatus leaves out the other 4xx, which say nothing of the server's capacity.
func isErrorStatus(status float64) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// Package loadtool reads the summary that a load tool prints when it ends.
package loadtool

// Summary is what a load tool saw of its own run. Every figure is finite, and none is negative.
type Summary struct {
	// Tool is wrk, hey, ab, k6, vegeta, pgbench, h2load, ghz, locust or jmeter.
	Tool string
	// Requests counts those that ended, well or badly.
	Requests float64
	// PerSecond is Requests over the time that the tool measured.
	PerSecond float64
	// Failed counts sure errors: 5xx, 429, resets, refusals, time-outs, and gRPC
	// codes of those kinds. It is nil if the summary cannot tell.
	Failed *float64
	// MaybeFailed counts further failures, which the tool does not tell from a harmless 4xx.
	MaybeFailed float64
	// MeanSeconds is the mean latency, if the tool gives it.
	MeanSeconds *float64
	// Quantiles holds the latency in seconds at those of 0.5, 0.95 and 0.99 that the tool gives.
	Quantiles map[float64]float64
	// Untimed counts requests that are in Requests, but not in the mean and the quantiles.
	Untimed float64
}

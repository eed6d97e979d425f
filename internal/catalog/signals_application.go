package catalog

import "fmt"

// applicationSignals bring in what applications and probes report, other than pools.
func applicationSignals() []Signal {
	const queue = "server, queue"
	own := func(expr string) string { return copyLabel(expr, "server", "instance") }
	// Labels such as the client's network type are summed here; panels read them from the metrics.
	queues := func(expr string) string { return total(own(expr), queue) }
	return []Signal{
		{"queue:length:sum", "Entries in an application's queue.", queues("app_queue_length")},
		{"queue:length:median", "The same, as a median over the window.", queues(typical("app_queue_length"))},
		{"queue:capacity:max", "The queue's cap.", highest(own("app_queue_capacity > 0"), queue)},
		{"queue:rejections:rate", "Entries refused a second.", queues(rate("app_queue_rejections_total"))},
		{"queue:abandonments:rate", "Entries a second that left before their turn.", queues(rate("app_queue_abandonments_total"))},
		{"queue:wait_seconds:mean", "Mean time in the queue.",
			fmt.Sprintf("%s / (%s > 0)", queues(sumRate("app_queue_wait_seconds")), queues(countRate("app_queue_wait_seconds")))},
		{"server:event_loop_lag_seconds:median", "Lag of a Node event loop. At rest it reads the 10 ms sampling interval.",
			highest(own(typical("nodejs_eventloop_lag_mean_seconds")+" >= 0 or "+typical("nodejs_eventloop_lag_seconds")), "server")},
		{"probe:phase_seconds:max", "A blackbox probe's time in each phase: resolve, connect, tls, processing (first byte) and transfer.",
			highest(`label_replace(`+copyLabel("probe_http_duration_seconds", "probe", "instance")+`, "probe", "$1", "target", "(.+)")`, "probe, phase")},
	}
}

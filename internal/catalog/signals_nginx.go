package catalog

// countedOnce keeps the logs whose sum counts every request once.
func countedOnce(expr string) string {
	return expr + " and on (instance, service, log) pinchpoint_nginx_log_in_totals == 1"
}

// timedOnce does the same for histograms, which only some logs have.
func timedOnce(expr string) string {
	return expr + " and on (instance, service, log) pinchpoint_nginx_log_in_timings == 1"
}

func nginxSignals() []Signal {
	const (
		request  = "pinchpoint_nginx_request_duration_seconds"
		overhead = "pinchpoint_nginx_request_overhead_seconds"
		upstream = "service, upstream"
	)
	once := func(expr string) string { return total(countedOnce(expr), "service") }
	timed := func(expr string) string { return total(timedOnce(expr), "service") }
	return []Signal{
		{"nginx:requests:rate", "Requests a second.", once(rate("pinchpoint_nginx_requests_total"))},
		{"nginx:failures:rate", "Requests a second that ended in 5xx or that the client gave up on.", once(rate(`pinchpoint_nginx_requests_total{status=~"5..|499"}`))},
		{"nginx:requests_in_flight:rate", "Requests in flight: rate times mean time.", timed(sumRate(request))},
		{"nginx:request_seconds:mean", "Mean request time.", "nginx:requests_in_flight:rate / (" + timed(countRate(request)) + " > 0)"},
		{"nginx:request_seconds:p50", "Median request time.", quantile(0.5, request, "host, service", timedOnce)},
		{"nginx:request_seconds:p95", "95th percentile of request time.", quantile(0.95, request, "host, service", timedOnce)},
		{"nginx:request_seconds:p99", "99th percentile of request time.", quantile(0.99, request, "host, service", timedOnce)},
		{"nginx:overhead_seconds:mean", "Mean request time less upstream time.", timed(sumRate(overhead)) + " / (" + timed(countRate(overhead)) + " >= $min_rate)"},
		{"nginx:errors:rate", "Error-log lines a second that mean saturation, by cause.", total(rate("pinchpoint_nginx_errors_total"), "service, cause")},
		{"nginx:connections:sum", "Connections that the workers hold, to clients and to upstreams.",
			"sum by (host, service) (service:inbound_connections:sum or peer:connections:sum) and on (host, service) " + highest("pinchpoint_nginx_workers", "service")},
		{"nginx:connections_limit:max", "Workers times worker_connections.", highest("pinchpoint_nginx_workers * pinchpoint_nginx_worker_connections_limit", "service")},
		{"upstream:connect_seconds:mean", "Mean time to connect: waiting for a place in the accept queue.", mean("pinchpoint_nginx_upstream_connect_duration_seconds", upstream)},
		{"upstream:header_seconds:mean", "Mean time to the response's header: waiting plus service.", mean("pinchpoint_nginx_upstream_header_duration_seconds", upstream)},
		{"upstream:response_seconds:mean", "Mean time to the response's end.", mean("pinchpoint_nginx_upstream_response_duration_seconds", upstream)},
	}
}

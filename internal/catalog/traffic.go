package catalog

import (
	"regexp"
	"strconv"
	"strings"
)

// LoadSummary is what the load tool said of its own run.
const LoadSummary = "pinchpoint_load_summary"

// The names of traffic sources that others need to tell apart.
const (
	FromKernel    = "kernel"
	FromNginx     = "nginx"
	FromPgBouncer = "pgbouncer transactions"
)

// TrafficSource can tell what a run's clients got. What it lacks is empty.
type TrafficSource struct {
	Name string
	// Requests counts answers, and Errors those that were 5xx or 429. Abandoned counts
	// the requests that ended with no answer.
	Requests, Errors, Abandoned string
	// Times has the answered requests. It has the abandoned too, unless they are in Unanswered.
	Times, Unanswered Histogram
	// InFlight and Oldest are gauges of the requests that have no answer yet.
	InFlight, Oldest string
}

// Expressions lists the counters and gauges.
func (s TrafficSource) Expressions() []string {
	return []string{s.Requests, s.Errors, s.Abandoned, s.Times.Count(), s.Times.Sum(), s.Unanswered.Sum(), s.InFlight, s.Oldest}
}

// Histogram is some series of a histogram, stored in either form. The expressions of the zero Histogram are empty.
type Histogram struct {
	name string
	// by has the labels that keep counters apart which may be reset apart.
	by     string
	narrow func(string) string
}

// Count is the counter of observations.
func (h Histogram) Count() string { return h.part("count") }

// Sum is the counter of their seconds.
func (h Histogram) Sum() string { return h.part("sum") }

func (h Histogram) part(part string) string {
	if h.name == "" {
		return ""
	}
	return total(h.narrow("("+h.name+"_"+part+" or histogram_"+part+"("+h.name+"))"), h.by)
}

// Quantile is over $window.
func (h Histogram) Quantile(q float64) string {
	if h.name == "" {
		return ""
	}
	return quantile(q, h.name, "", h.narrow)
}

// LoggedTraffic are the sources other than the kernel, in order of their nearness to the client.
func LoggedTraffic() []TrafficSource {
	const failed = `=~"5..|429"`
	counter := func(expr string) string { return total(expr, "service, server, log, status, code") }
	application := func(histogram, statusLabel string) TrafficSource {
		return TrafficSource{
			Name: "application", Requests: total(histogram+"_count", "instance"),
			Errors: total(histogram+`_count{`+statusLabel+failed+`} or `+histogram+`_count{`+statusLabel+`!=""} * 0`, "instance"),
			Times:  Histogram{histogram, "instance", current},
		}
	}
	return []TrafficSource{
		{
			Name: FromNginx, Requests: counter(countedOnce(`pinchpoint_nginx_requests_total{status!="499"}`)),
			Abandoned: counter(countedOnce(`pinchpoint_nginx_requests_total{status="499"}`)),
			Errors:    counter(countedOnce(`(pinchpoint_nginx_requests_total{status` + failed + `} or pinchpoint_nginx_requests_total * 0)`)),
			Times:     Histogram{"pinchpoint_nginx_request_duration_seconds", "service, log", timedOnce},
		},
		application("http_server_requests_seconds", "status"),
		application("http_server_request_duration_seconds", "http_response_status_code"),
		application("http_request_duration_seconds", "code"),
		{Name: FromPgBouncer, Requests: counter(`pinchpoint_pool_acquisitions_total{kind="pgbouncer"}`)},
	}
}

// ListenerTraffic is what the kernel timed at some listeners of some services.
func ListenerTraffic(services, listeners []string) TrafficSource {
	return listenerMetrics().traffic(oneOf("service", services) + ", " + oneOf("listener", listeners))
}

// LoadCallTraffic is what the kernel timed of the load command's calls to some peers.
func LoadCallTraffic(peers []string) TrafficSource {
	return peerMetrics().traffic(isLoad + ", " + oneOf("peer", peers))
}

// oneOf matches the values as they are. Not even a $ is left, which could begin a placeholder.
func oneOf(label string, values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	return label + "=~" + strings.ReplaceAll(strconv.Quote(strings.Join(quoted, "|")), "$", `\x24`)
}

// timedMetrics names the kernel's metrics of listeners, or of peers.
type timedMetrics struct{ by, duration, unanswered, inFlight, oldest string }

func listenerMetrics() timedMetrics {
	return timedMetrics{
		"service, listener", "pinchpoint_listener_request_duration_seconds", "pinchpoint_listener_unanswered_duration_seconds",
		"pinchpoint_listener_requests_in_flight", "pinchpoint_listener_oldest_request_age_seconds",
	}
}

func peerMetrics() timedMetrics {
	return timedMetrics{
		"service, peer", "pinchpoint_peer_call_duration_seconds", "pinchpoint_peer_unanswered_duration_seconds",
		"pinchpoint_peer_calls_in_flight", "pinchpoint_peer_oldest_call_age_seconds",
	}
}

func (m timedMetrics) traffic(matchers string) TrafficSource {
	selected := "{" + matchers + "}"
	// A subject has its gauge whenever it has a histogram.
	narrow := func(expr string) string { return expr + " and on (instance, " + m.by + ") " + m.inFlight + selected }
	answered, unanswered := Histogram{m.duration, m.by, narrow}, Histogram{m.unanswered, m.by, narrow}
	return TrafficSource{
		Name: FromKernel, Requests: answered.Count(), Abandoned: unanswered.Count(), Times: answered, Unanswered: unanswered,
		InFlight: "sum(" + total(m.inFlight+selected, m.by) + ")", Oldest: "max(" + m.oldest + selected + ")",
	}
}

// TimedSeries are what a time budget is made from. Each has the labels host and service, and listener or peer if it is of one.
type TimedSeries struct {
	Listeners, Calls TimedSide
	// These are counters of seconds.
	Unread, Setup, CPU, RunQueue string
}

// TimedSide has the counters of answered and unanswered turns, that of the answered ones' seconds, and the gauge of those in flight.
type TimedSide struct{ Answered, Unanswered, Seconds, InFlight string }

// Timed returns the TimedSeries.
func Timed() TimedSeries {
	side := func(m timedMetrics) TimedSide {
		answered := Histogram{m.duration, m.by, current}
		return TimedSide{answered.Count(), Histogram{m.unanswered, m.by, current}.Count(), answered.Sum(), total(m.inFlight, m.by)}
	}
	return TimedSeries{
		Listeners: side(listenerMetrics()), Calls: side(peerMetrics()),
		Unread:   total("pinchpoint_listener_unread_seconds_total", "service, listener"),
		Setup:    total("pinchpoint_peer_connection_setup_seconds_total", "service, peer"),
		CPU:      total("pinchpoint_service_cpu_seconds_total", "service"),
		RunQueue: total("pinchpoint_service_run_queue_wait_seconds_total", "service"),
	}
}

// All lists the expressions.
func (t TimedSeries) All() []string {
	l, c := t.Listeners, t.Calls
	return []string{l.Answered, l.Unanswered, l.Seconds, l.InFlight, c.Answered, c.Unanswered, c.Seconds, c.InFlight, t.Unread, t.Setup, t.CPU, t.RunQueue}
}

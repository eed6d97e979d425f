package traffic

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording/recordingtest"
)

// histogram has so many observations a second, for the seconds "FROM TO" or all the load, just under a bound.
func histogram(name, labels string, rate, bound float64, when string) string {
	lines := fmt.Appendf(nil, "\n%s_count{%s} 0 %v %s\n%[1]s_sum{%[2]s} 0 %[5]v %[4]s", name, labels, rate, when, rate*bound)
	for le, count := range map[string]float64{fmt.Sprint(bound * 0.999): 0, fmt.Sprint(bound): rate, "+Inf": rate} {
		lines = fmt.Appendf(lines, "\n%s_bucket{%s,le=%q} 0 %v %s", name, labels, le, count, when)
	}
	return string(lines)
}

// The name shows that a label's value stays text in a query.
const (
	listener = `service="shop(1)$window",listener="127.0.0.1:80"`
	call     = `service="load",peer="127.0.0.1:80"`
)

func kernel(rate float64, when string) string {
	const seconds = 0.02
	return "\n_listener_queue_limit{" + listener + "} 128\n_listener_requests_in_flight{" + listener + "} 0\n_peer_calls_in_flight{" + call + "} 0" +
		histogram("_listener_request_duration_seconds", listener, rate, seconds, when) + histogram("_peer_call_duration_seconds", call, rate, seconds, when)
}

func unanswered(count, age float64, when string) string {
	return histogram("_listener_unanswered_duration_seconds", listener, count, age, when) + histogram("_peer_unanswered_duration_seconds", call, count, age, when)
}

func nginx(resting, loaded float64, status string) string {
	return fmt.Sprintf("\n"+`_nginx_log_in_totals{log="a"} 1
		_nginx_requests_total{log="a",status=%q} %v %v`, status, resting, loaded)
}

func nginxTimes(rate, seconds float64) string {
	return "\n" + `_nginx_log_in_timings{log="a"} 1` + histogram("_nginx_request_duration_seconds", `log="a"`, rate, seconds, "")
}

// wrk is a summary of 100 requests a second with further figures, as "failed=0".
func wrk(figures ...string) (lines string) {
	for _, figure := range append(figures, "requests=1000", "requests_per_second=100") {
		name, value, _ := strings.Cut(figure, "=")
		lines += fmt.Sprintf("\n_load_summary{tool=\"wrk\",figure=%q} %s", name, value)
	}
	return lines
}

func TestMeasure(t *testing.T) {
	const usual = "p50 20 ms, p95 20 ms, p99 20 ms"
	for name, c := range map[string]struct {
		lines, want, caveats string
		// incomplete lists the figures that must fail a gate.
		incomplete string
	}{
		"nothing":          {},
		"the kernel alone": {lines: kernel(100, ""), want: "100/s (kernel), " + usual},
		"the tool alone":   {lines: wrk("failed=10", "mean_seconds=0.02"), want: "100/s (wrk), mean 20 ms, 1% errors"},
		"the kernel fills in the tool's percentiles": {
			lines: wrk("failed=0", "mean_seconds=0.021", "p50_seconds=0.021") + kernel(100, ""),
			want:  "100/s (wrk), p50 21 ms, p95 21 ms, p99 21 ms (kernel), 0% errors",
		},
		"the client waits far longer than the server sees": {
			lines: wrk("failed=0", "mean_seconds=0.06") + kernel(100, ""),
			want:  "100/s (wrk), " + usual + " (kernel), 0% errors", caveats: "60 ms for wrk, and 20 ms for the kernel", incomplete: "latency",
		},
		"the tool's own p99 stands": {
			lines: wrk("failed=0", "mean_seconds=0.06", "p50_seconds=0.06", "p95_seconds=0.07", "p99_seconds=0.08") + kernel(100, ""),
			want:  "100/s (wrk), p50 60 ms, p95 70 ms, p99 80 ms, 0% errors", caveats: "The sources disagree: the mean latency",
		},
		"the tool leaves its time-outs out": {
			lines: wrk("failed=50", "untimed=50", "p99_seconds=0.01") + kernel(100, ""), want: "100/s (wrk), " + usual + " (kernel), 5% errors",
		},
		"and nothing else has them": {
			lines: wrk("failed=50", "untimed=50", "p99_seconds=0.01"), want: "100/s (wrk), p99 10 ms, 5% errors", caveats: "no time for 50", incomplete: "latency",
		},
		"a log tells 404 from 429": {
			lines: wrk("failed=0", "maybe_failed=300") + nginx(0, 70, "200") + nginx(0, 20, "404") + nginx(0, 10, "429"), want: "100/s (wrk), 10% errors (nginx)",
		},
		"the tool does not": {lines: wrk("failed=0", "maybe_failed=300"), want: "100/s (wrk), 30% errors", caveats: "may include 4xx"},
		"a log has the end of a long answer": {
			lines: kernel(100, "") + nginx(0, 100, "200") + nginxTimes(100, 0.4),
			want:  "100/s (kernel), p50 400 ms, p95 400 ms, p99 400 ms (nginx), 0% errors (nginx)", caveats: "400 ms for nginx, and 20 ms for the kernel",
		},
		"the log has only health checks": {
			lines: kernel(100, "") + nginx(5, 5, "200") + nginxTimes(5, 0.001), want: "100/s (kernel), " + usual, caveats: "the kernel counted 1000 requests, and nginx 55",
		},
		"and there is nothing else": {
			lines: nginx(5, 5, "200") + nginxTimes(5, 0.02), want: "5.5/s (nginx), " + usual + ", 0% errors", caveats: "not the load's", incomplete: "latency errors",
		},
		"a log that cannot be read": {
			lines: nginx(0, 100, "200") + nginxTimes(100, 0.02) + "\n" + `_unreadable{reading="nginx_access_log",subject="syslog"} 1`,
			want:  "100/s (nginx), " + usual + ", 0% errors", caveats: "requests in syslog", incomplete: "latency errors",
		},
		"most of the log has no times": {
			lines: nginx(0, 100, "200") + nginxTimes(5, 0.02), want: "100/s (nginx), " + usual + ", 0% errors", caveats: "no time for 950", incomplete: "latency",
		},
		"a load hangs up as it ends": {lines: kernel(100, "") + unanswered(50, 0.01, "11 11"), want: "100/s (kernel), " + usual},
		"clients time out on the way": {
			lines: kernel(100, "") + unanswered(10, 2, "3 5"),
			want:  "100/s (kernel), p50 20 ms, p95 20 ms, p99 2 s, 2.91% errors", caveats: "no status was seen", incomplete: "errors",
		},
		"the server stops answering": {
			lines: wrk("failed=0", "mean_seconds=0.02", "p99_seconds=0.02") + kernel(500, "1 2") + unanswered(60, 8, "11 11"),
			want:  "100/s (wrk), p50 20 ms, p95 7.99 s, p99 8 s (kernel), 0% errors", caveats: "60 requests were still unanswered at the end, after 8 s", incomplete: "latency errors",
		},
		"it never answers": {
			lines: kernel(0, "") + unanswered(60, 8, "11 11"), want: "0/s (kernel), p50 8 s, p95 8 s, p99 8 s", caveats: "60 requests", incomplete: "latency errors",
		},
		"a withheld latency is not used": {
			lines: wrk("failed=0") + kernel(100, "") + "\n" + `_unreadable{reading="request_times",subject="127.0.0.1:80"} 1`, want: "100/s (wrk), 0% errors",
		},
	} {
		t.Run(name, func(t *testing.T) {
			script := &recordingtest.Script{LoadSeconds: 10}
			script.Add(t, "web", c.lines)
			run := script.Open(t, catalog.Options{})
			times, err := timed.Read(t.Context(), run)
			if err != nil {
				t.Fatal(err)
			}
			got, err := Measure(t.Context(), run, times)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := json.Marshal(got); err != nil {
				t.Error(err)
			}
			if phrases := strings.Join(got.Phrases(), ", "); phrases != c.want {
				t.Errorf("got  %s\nwant %s", phrases, c.want)
			}
			if caveats := strings.Join(got.Caveats(), " "); !strings.Contains(caveats, c.caveats) || (caveats == "") != (c.caveats == "") {
				t.Errorf("caveats: %q", caveats)
			}
			if got != nil && (strings.Contains(c.incomplete, "latency") != (got.LatencyIncomplete != "") || strings.Contains(c.incomplete, "errors") != (got.ErrorsIncomplete != "")) {
				t.Errorf("incomplete: latency %q, errors %q", got.LatencyIncomplete, got.ErrorsIncomplete)
			}
		})
	}
}

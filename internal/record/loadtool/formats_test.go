package loadtool

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// unknown stands for a figure that must be left out.
const unknown = -1

// figures is a Summary that fits on a line. Latencies are in milliseconds, and 0 if left out.
type figures struct {
	Tool                                              string
	Requests, PerSecond, Failed, MaybeFailed, Untimed float64
	Mean, P50, P95, P99                               float64
}

func read(pieces ...string) (Summary, bool) {
	r := NewReader()
	for _, piece := range pieces {
		_, _ = r.Write([]byte(piece))
	}
	return r.Summary()
}

// difference compares what is read from the output with want, which is empty for no summary.
func difference(want figures, pieces ...string) string {
	var got figures
	if s, ok := read(pieces...); ok {
		got = figures{s.Tool, s.Requests, s.PerSecond, unknown, s.MaybeFailed, s.Untimed, 0, s.Quantiles[0.5] * 1e3, s.Quantiles[0.95] * 1e3, s.Quantiles[0.99] * 1e3}
		if s.Failed != nil {
			got.Failed = *s.Failed
		}
		if s.MeanSeconds != nil {
			got.Mean = *s.MeanSeconds * 1e3
		}
	}
	return cmp.Diff(want, got, cmpopts.EquateApprox(1e-4, 0))
}

func captured(t testing.TB, name string) string {
	t.Helper()
	output, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// capturedRuns holds what each file of testdata says. Of ten requests, the server answered one
// each with 503, 429 and 404, or gRPC's codes for those. At /reset, it also reset one.
func capturedRuns() map[string]figures {
	return map[string]figures{
		"wrk":              {"wrk", 379, 126.28, 5, 115, 5, 12.48, 12.45, 0, 12.86},
		"wrk-resets":       {"wrk", 316, 315.74, 32, 93, 32, 12.49, 0, 0, 0},
		"wrk-dead":         {"wrk", 7016, 6378.2, 7016, 0, 7016, 0, 0, 0, 0},
		"hey":              {"hey", 200, 303.11, 60, 0, 20, 13.2, 13.2, 13.8, 14.2},
		"hey-dead":         {"hey", 20, 4577.2, 20, 0, 20, 0, 0, 0, 0},
		"ab":               {"ab", 200, 307, 0, 60, 0, 13, 13, 13, 13},
		"ab-resets":        {"ab", 200, 300.66, 20, 60, 0, 13, 13, 13, 13},
		"ab-fast":          {"ab", 200, 5180, 0, 0, 0, 0, 0, 0, 0},
		"k6":               {"k6", 200, 306.12, 0, 60, 0, 12.86, 12.82, 13.32, 0},
		"k6-full":          {"k6", 50, 133.58, 0, 15, 0, 12.38, 12.35, 12.63, 0},
		"k6-legacy":        {"k6", 200, 301.82, 0, 60, 0, 13.14, 12.97, 0, 15.04},
		"k6-0.49":          {"k6", 200, 305.61, 0, 60, 0, 12.98, 12.87, 13.16, 0},
		"k6-seconds":       {"k6", 50, 153.26, 0, 15, 0, 0, 0, 0, 0},
		"k6-grpc-count":    {"k6", 50, 142.72, unknown, 0, 0, 13.55, 13.15, 0, 17.16},
		"k6-grpc":          {},
		"k6-websocket":     {},
		"vegeta":           {"vegeta", 200, 198.22, 60, 0, 0, 13.319, 13.36, 13.746, 14.755},
		"vegeta-json":      {"vegeta", 200, 198.31, 60, 0, 0, 13.319, 13.36, 13.746, 14.755},
		"pgbench":          {"pgbench", 200, 2130.2, 0, 0, 0, 0, 0, 0, 0},
		"pgbench-12":       {"pgbench", 200, 2652.5, unknown, 0, 0, 0, 0, 0, 0},
		"pgbench-progress": {"pgbench", 14353, 7189.1, 0, 0, 0, 0.275, 0, 0, 0},
		"pgbench-failures": {"pgbench", 200, 2231.8, 150, 0, 150, 0, 0, 0, 0},
		"pgbench-rate":     {"pgbench", 2964, 2966.8, 1479, 0, 1479, 2.352, 0, 0, 0},
		"pgbench-aborted":  {"pgbench", 86, 17765, unknown, 0, 0, 0, 0, 0, 0},
		"h2load":           {"h2load", 200, 314.52, 40, 40, 20, 12.64, 0, 0, 0},
		"h2load-h1":        {"h2load", 36, 151.94, 8, 8, 4, 12.45, 0, 0, 0},
		"h2load-timed":     {"h2load", 316, 316, 63, 64, 32, 12.55, 0, 0, 0},
		"h2load-warm-up":   {"h2load", 312, 312, 31, 63, 0, 12.68, 0, 0, 0},
		"ghz":              {"ghz", 200, 305.09, 40, 0, 60, 12.95, 12.96, 13.66, 14.67},
		"ghz-timed":        {"ghz", 305, 304.71, 61, 0, 95, 12.90, 12.87, 14.43, 15.78},
		"ghz-json":         {"ghz", 20, 289.86, 4, 0, 6, 13.244, 12.974, 15.474, 15.474},
		"ghz-pretty":       {"ghz", 10, 236.96, 2, 0, 3, 14.102, 15.617, 16.275, 16.275},
		"locust":           {"locust", 738, 267.47, 221, 0, 0, 14, 14, 17, 26},
		"locust-fast":      {"locust", 193, 261.92, 43, 0, 0, 15, 13, 27, 32},
		"locust-json":      {"locust", 224, 269.11, 67, 0, 0, 14, 14, 17, 31},
	}
}

func TestCapturedRuns(t *testing.T) {
	for name, want := range capturedRuns() {
		if diff := difference(want, captured(t, name)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// edited is a captured run with each old text replaced by the new one after it.
func edited(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	output := captured(t, name)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(output, oldNew[i]) {
			t.Fatalf("%s has no %q", name, oldNew[i])
		}
		output = strings.ReplaceAll(output, oldNew[i], oldNew[i+1])
	}
	return output
}

// These are captured runs, changed into what other versions and longer runs print.
func TestVariations(t *testing.T) {
	const hdr = "Latency Distribution (HdrHistogram - Recorded Latency)"
	locustJSON, _, _ := strings.Cut(captured(t, "locust-json"), "\n]\n")
	locustKilled, _, _ := strings.Cut(captured(t, "locust"), "--run-time limit reached")
	heyCut, _, _ := strings.Cut(captured(t, "hey"), "  [429]")
	heyReset := "  [1]\tGet \"http://127.0.0.1/\": read tcp 127.0.0.1:1->127.0.0.1:2: read: connection reset by peer\n"
	for name, c := range map[string]struct {
		output string
		want   figures
	}{
		"wrk2's time-outs are not requests": {
			edited(t, "wrk", "Latency Distribution", hdr, "50% ", "50.000% ", "99%   12.86ms", "99.000% 1.50m\n99.900% 2.00m\n(HdrHistogram - Uncorrected Latency)\n50.000% 1.00ms"),
			figures{"wrk", 379, 126.28, unknown, 115, 0, 12.48, 12.45, 0, 90_000},
		},
		"wrk2 without --latency": {
			edited(t, "wrk", "  Thread Stats", "  Thread calibration: mean lat.: 1.000ms\n  Thread Stats"),
			figures{"wrk", 379, 126.28, unknown, 115, 0, 12.48, 12.45, 0, 12.86},
		},
		"wrk's late answers were also bad": {
			edited(t, "wrk", "responses: 115", "responses: 379"),
			figures{"wrk", 379, 126.28, 5, 374, 5, 12.48, 12.45, 0, 12.86},
		},
		"wrk's script prints more": {captured(t, "wrk") + "95% 1.00s\n", capturedRuns()["wrk"]},
		"hey doubles the sign":     {edited(t, "hey", "% in", "%% in"), capturedRuns()["hey"]},
		"hey's last digit": {
			edited(t, "hey", "50% in 0.0132", "50% in 0.0004", "95% in 0.0138", "95% in 0.0005"),
			figures{"hey", 200, 303.11, 60, 0, 20, 13.2, 0, 0.5, 14.2},
		},
		"hey past a million": {
			edited(t, "hey", "0.6598 secs", "30.0000 secs", "303.1054", "50000.0000", "120 responses", "999940 responses"),
			figures{"hey", 1_500_000, 50_000, unknown, 60, 0, 0, 0, 0, 0},
		},
		"hey lists more errors than are kept": {
			edited(t, "hey", "0.6598 secs", "10.0000 secs", "303.1054", "2020.0000") + strings.Repeat(heyReset, 20_000),
			figures{"hey", 20_200, 2020, 20_060, 0, 20_020, 13.2, 13.2, 13.8, 14.2},
		},
		"hey cut short": {heyCut, figures{}},
		"ab's whole milliseconds": {
			edited(t, "ab", "50%     13", "50%      4", "95%     13", "95%      5"),
			figures{"ab", 200, 307, 0, 60, 0, 13, 0, 5, 13},
		},
		"ab's refusals are not in its total": {
			edited(t, "ab", "Connect: 0,", "Connect: 10,"),
			figures{"ab", 210, 322.35, 10, 60, 10, 13, 13, 13, 13},
		},
		"k6's units": {
			edited(t, "k6", "avg=12.86ms min=12.18ms med=12.82ms max=14.27ms p(90)=13.18ms p(95)=13.32ms", "avg=1.5s med=250.5µs p(95)=1m2s p(99.9)=2m0s"),
			figures{"k6", 200, 306.12, 0, 60, 0, 1500, 0.2505, 62_000, 0},
		},
		"k6 logs in before a WebSocket test": {edited(t, "k6-websocket", "EXECUTION", "http_reqs....: 1 2/s"), figures{}},
		"k6 mixes HTTP and gRPC":             {edited(t, "k6-grpc-count", "EXECUTION", "http_reqs....: 1 2/s"), figures{}},
		"vegeta with fewer columns": {
			edited(t, "vegeta", "[min, mean, 50, 90, 95, 99, max]  12.41ms, 13.319ms, 13.36ms, 13.622ms,", "[mean, 50, 95, 99, max]  13.319ms, 13.36ms,"),
			capturedRuns()["vegeta"],
		},
		"vegeta's JSON through jq": {edited(t, "vegeta-json", `,"`, ",\n  \"", "{", "{\n  "), capturedRuns()["vegeta-json"]},
		"h2load with quantiles": {
			edited(t, "h2load", "max         mean", "max median p95 p99 mean", "time for request:    12.20ms     14.19ms", "request     : 1ms 15ms 900us 13ms 14ms"),
			figures{"h2load", 200, 314.52, 40, 40, 20, 12.64, 0.9, 13, 14},
		},
		"h2load was refused a connection": {
			edited(t, "h2load-h1", "36 started", "32 started"),
			figures{"h2load", 32, 135.06, unknown, 12, 0, 12.45, 0, 0, 0},
		},
		"ghz's details outgrow what is kept": {
			edited(t, "ghz-json", `"details":[`, `"details":[`+strings.Repeat(`{"latency":1},`, maxKept/10)),
			capturedRuns()["ghz-json"],
		},
		"ghz was given JSON": {edited(t, "ghz-json", `"binary"`, `"data":{"count":1,"details":2},"binary"`), capturedRuns()["ghz-json"]},
		"ghz past a million": {
			edited(t, "ghz", "Count:\t200", "Count:\t2000060", "140 responses", "2000000 responses"),
			figures{"ghz", 2_000_060, 305.09, 40, 0, 0, 12.95, 0, 0, 0},
		},
		"ghz does not say who closed": {
			edited(t, "ghz", "desc = busy", "desc = transport is closing"),
			figures{"ghz", 200, 305.09, 20, 20, 60, 12.95, 12.96, 13.66, 14.67},
		},
		"Locust's JSON alone": {locustJSON + "\n]\n", figures{"locust", 224, 276.61, 0, 89, 0, 14.504, 14, 17, 31}},
		"Locust's own checks": {
			edited(t, "locust", "ConnectionResetError(104,", "CatchResponseError("),
			figures{"locust", 738, 267.47, 148, 73, 0, 14, 14, 17, 26},
		},
		"Locust was killed":       {locustKilled, figures{}},
		"more failures than ends": {edited(t, "k6", "60 out of", "600 out of"), figures{}},
		"an endless rate":         {edited(t, "ab", "307.00", "inf"), figures{}},
		"a negative latency":      {edited(t, "wrk-resets", "12.49ms", "-12.49ms"), figures{"wrk", 316, 315.74, 32, 93, 32, 0, 0, 0, 0}},
	} {
		if diff := difference(c.want, c.output); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// The lines follow the format in JMeter's Summariser.java.
func TestJMeter(t *testing.T) {
	line := func(sign string, count int, rate string, mean int) string {
		return fmt.Sprintf("summary %s %6d in 00:00:30 = %6s/s Avg: %5d Min:     1 Max:   900 Err:     7 (1.00%%)\n", sign, count, rate, mean)
	}
	const begin, end = "Creating summariser <summary>\n", "Tidying up ...    @ noon\n... end of run\n"
	early, late := line("=", 300, "10.0", 40), line("+", 400, "13.3", 60)+line("=", 700, "11.7", 51)
	whole := figures{"jmeter", 700, 11.7, 0, 7, 0, 51, 0, 0, 0}
	for name, c := range map[string]struct {
		output string
		want   figures
	}{
		"the last total counts":        {begin + early + late + end, whole},
		"interrupted":                  {begin + early + late + line("+", 5, "1.0", 1), whole},
		"a decimal comma, under Maven": {"[INFO] " + line("=", 700, "11,7", 51), whole},
		"whole milliseconds":           {line("=", 700, "11.7", 9), figures{"jmeter", 700, 11.7, 0, 7, 0, 0, 0, 0, 0}},
		"no time passed":               {line("=", 700, "******", 51), figures{}},
		"two runs":                     {early + end + late + end, figures{}},
		"a killed run and another":     {begin + early + begin + late + end, figures{}},
		"the total falls":              {late + early, figures{}},
	} {
		if diff := difference(c.want, c.output); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

package loadtool

import (
	"encoding/json"
	"strconv"
	"strings"
)

// ghzKept is how many calls ghz keeps for its quantiles.
const ghzKept = 1_000_000

// ghzReport is the part of `ghz -O json` that we use. Its times are in nanoseconds.
type ghzReport struct {
	Count, Rps, Average    float64
	StatusCodeDistribution map[string]float64
	ErrorDistribution      map[string]float64
	LatencyDistribution    []ghzQuantile
	Histogram              []ghzBucket
}

type (
	ghzQuantile struct{ Percentage, Latency float64 }
	ghzBucket   struct{ Count float64 }
)

func readGhzJSON(p passage) (Summary, bool) {
	var report ghzReport
	// The options are skipped, as they hold the user's own JSON. "CPUs" is among the last of them.
	_, rest, _ := strings.Cut(p.text, `"CPUs":`)
	if json.Unmarshal(passage{text: rest}.members("count", "details"), &report) != nil || report.StatusCodeDistribution == nil {
		return Summary{}, false
	}
	if strings.Contains(rest, `"endReason":`) { // a second run: ghz does not end its line
		return Summary{}, true
	}
	return report.summary(0), true
}

// readGhz reads:
//
//	Count:	200
//	Requests/sec:	305.09
//	12.454 [29] |∎∎∎∎∎∎∎∎
//	50 % in 12.96 ms
//	[Unavailable]         20 responses
//	[20]   rpc error: code = Unavailable desc = busy
func readGhz(p passage) (Summary, bool) {
	head := p.find(`Count: (\d+)\nTotal: .*\nSlowest: .*\nFastest: .*\nAverage: (.*)\nRequests/sec: (\S+)$`)
	if head == nil {
		return Summary{}, false
	}
	report := ghzReport{
		Count: number(head[0]), Average: seconds(head[1]) * 1e9, Rps: number(head[2]),
		StatusCodeDistribution: map[string]float64{}, ErrorDistribution: map[string]float64{},
		Histogram: []ghzBucket{{p.sum(`[\d.]+ \[(\d+)\] \|`)}},
	}
	for _, row := range p.all(`(\d+) ?% in (.*)$`) {
		report.LatencyDistribution = append(report.LatencyDistribution, ghzQuantile{number(row[0]), seconds(row[1]) * 1e9})
	}
	for _, row := range p.all(`\[(\S+)\] (\d+) responses$`) {
		report.StatusCodeDistribution[row[0]] = number(row[1])
	}
	for _, row := range p.all(`\[(\d+)\] (rpc error: .*)$`) {
		report.ErrorDistribution[row[1]] += number(row[0])
	}
	return report.summary(50e-6), true // rounded to hundredths of a millisecond
}

func (r ghzReport) summary(least float64) Summary {
	s := Summary{Requests: r.Count, PerSecond: r.Rps}
	var listed, failed float64
	for code, count := range r.StatusCodeDistribution {
		listed += count
		switch code { // those that gRPC maps to 5xx or 429
		case "Unavailable", "ResourceExhausted", "DeadlineExceeded", "Internal", "Unknown", "DataLoss", "Unimplemented":
			failed += count
		}
	}
	if listed != r.Count {
		return Summary{}
	}
	// When its time is up, ghz closes its connections and counts the calls in flight as Unavailable.
	for message, count := range r.ErrorDistribution {
		switch {
		case !strings.HasPrefix(message, "rpc error: code = Unavailable "):
		case strings.Contains(message, "use of closed network connection"):
			failed -= count
		case strings.Contains(message, "transport is closing"): // by either side
			failed -= count
			s.MaybeFailed += count
		}
	}
	s.Failed = &failed
	s.setLatency("mean", r.Average/1e9, least)
	if r.Count <= ghzKept {
		// The histogram tells whether failed calls were timed, as with --count-errors.
		s.Untimed = r.Count
		for _, bucket := range r.Histogram {
			s.Untimed -= bucket.Count
		}
		for _, q := range r.LatencyDistribution {
			s.setLatency(strconv.FormatFloat(q.Percentage, 'f', -1, 64), q.Latency/1e9, least)
		}
	}
	return s
}

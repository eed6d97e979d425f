package loadtool

import (
	"encoding/json"
	"strings"
)

// readVegeta reads `vegeta report`:
//
//	Requests      [total, rate, throughput]         200, 200.90, 118.99
//	Duration      [total, attack, wait]             1.009s, 995.537ms, 12.99ms
//	Latencies     [min, mean, 50, 90, 95, 99, max]  12.41ms, 13.319ms, 13.36ms, ...
//	Status Codes  [code:count]                      0:20  200:120  503:60
func readVegeta(p passage) (Summary, bool) {
	head := p.find(`Requests \[total, .*\] (\d+),.*\nDuration \[total, .*\] (\S+),.*\nLatencies \[(.*)\] (.*)$`)
	codes := p.find(`Status Codes \[code:count\](.*)$`)
	if head == nil || codes == nil {
		return Summary{}, false
	}
	statuses := map[string]float64{}
	for pair := range strings.FieldsSeq(codes[0]) {
		status, count, _ := strings.Cut(pair, ":")
		statuses[status] = number(count)
	}
	s := vegetaSummary(number(head[0]), seconds(head[1]), statuses)
	for name, value := range columns(strings.Split(head[2], ", "), strings.Split(head[3], ", ")) {
		s.setLatency(name, seconds(value), 0)
	}
	return s, true
}

// readVegetaJSON reads `vegeta report -type=json`, whose times are in nanoseconds.
func readVegetaJSON(p passage) (Summary, bool) {
	var report struct {
		Requests, Duration, Wait float64
		Latencies                map[string]float64
		Statuses                 map[string]float64 `json:"status_codes"`
	}
	if json.Unmarshal(p.members("latencies", "errors"), &report) != nil || report.Statuses == nil {
		return Summary{}, false
	}
	s := vegetaSummary(report.Requests, (report.Duration+report.Wait)/1e9, report.Statuses)
	for name, value := range report.Latencies {
		s.setLatency(name, value/1e9, 0)
	}
	return s, true
}

// vegetaSummary works out the rate itself: vegeta's "rate" is that of sending, and its "throughput" that of successes.
func vegetaSummary(requests, elapsed float64, statuses map[string]float64) Summary {
	var listed, failed float64
	for status, count := range statuses {
		listed += count
		if status == "0" || isErrorStatus(number(status)) { // 0: no answer
			failed += count
		}
	}
	if listed != requests {
		return Summary{}
	}
	return Summary{Requests: requests, PerSecond: requests / elapsed, Failed: &failed}
}

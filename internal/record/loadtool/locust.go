package loadtool

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// readLocust reads the last tables, which alone have percentiles. In the earlier
// ones, the rate is that of the last few seconds.
//
//	Aggregated      738  294(39.84%) |     14      12      49     14 |  267.47      106.56
//	Type     Name     50%    66%    75%    80%    90%    95% ... # reqs
//	Aggregated         14     14     15     15     16     17 ...    738
//	74                 GET /: HTTPError('503 Server Error: Service Unavailable for url: /')
func readLocust(p passage) (Summary, bool) {
	total := p.find(`Aggregated (\d+) (\d+)\(\S+\) \| ?(\d+) [^|\n]*\| ?(\S+) \S+$`)
	if total == nil || !p.has("Response time percentiles") {
		return Summary{}, false
	}
	failed := p.sum(`(\d+) .*: \w*(?:ConnectionReset|ConnectionRefused|RemoteDisconnected|BrokenPipe|Timeout)\w*\(`)
	var harmless float64
	for _, row := range p.all(`(\d+) .*: (?:HTTPError\(['"]|\w*BadStatusCode\(.*code=)([45]\d\d)\b`) {
		if isErrorStatus(number(row[1])) {
			failed += number(row[0])
		} else {
			harmless += number(row[0])
		}
	}
	s := Summary{Requests: number(total[0]), PerSecond: number(total[3]), Failed: &failed}
	s.MaybeFailed = number(total[1]) - failed - harmless
	s.setLatency("mean", number(total[2])/1e3, leastTruncated)
	headings, row := p.find(`Type Name (\S+% .*) # reqs$`), p.find(`Aggregated ([\d ]+) \d+$`)
	if headings != nil && row != nil {
		for name, value := range columns(strings.Fields(headings[0]), strings.Fields(row[0])) {
			s.setLatency(name, number(value)/1e3, leastRounded)
		}
	}
	return s, true
}

// readLocustJSON reads `locust --json`: an entry for each kind of request, with latencies in milliseconds.
func readLocustJSON(p passage) (Summary, bool) {
	var entries []struct {
		Start     float64            `json:"start_time"`
		End       float64            `json:"last_request_timestamp"`
		Requests  float64            `json:"num_requests"`
		Untimed   float64            `json:"num_none_requests"`
		Failures  float64            `json:"num_failures"`
		TotalTime float64            `json:"total_response_time"`
		Times     map[string]float64 `json:"response_times"`
	}
	if json.NewDecoder(strings.NewReader(p.text)).Decode(&entries) != nil || len(entries) == 0 || entries[0].Times == nil {
		return Summary{}, false
	}
	s := Summary{Failed: new(0.0)}
	start, end, totalTime, times := math.Inf(1), 0.0, 0.0, map[float64]float64{}
	for _, entry := range entries {
		s.Requests += entry.Requests
		s.Untimed += entry.Untimed
		s.MaybeFailed += entry.Failures
		start, end, totalTime = min(start, entry.Start), max(end, entry.End), totalTime+entry.TotalTime
		for latency, count := range entry.Times {
			times[number(latency)] += count
		}
	}
	s.PerSecond = s.Requests / (end - start)
	timed := s.Requests - s.Untimed
	s.setLatency("mean", totalTime/timed/1e3, 0)
	percents, faster := []int{50, 95, 99}, 0.0
	for _, latency := range slices.Sorted(maps.Keys(times)) {
		faster += times[latency]
		for ; len(percents) > 0 && faster*100 > timed*float64(percents[0]); percents = percents[1:] {
			s.setLatency(strconv.Itoa(percents[0]), latency/1e3, leastRounded)
		}
	}
	return s, true
}

package loadtool

import "strings"

// readWrk reads wrk and wrk2:
//
//	Latency    12.48ms  139.86us  12.89ms   70.05%
//	379 requests in 3.00s, 49.33KB read
//	Socket errors: connect 0, read 0, write 0, timeout 5
//	Requests/sec:    126.28
func readWrk(p passage) (Summary, bool) {
	p = p.until("Transfer/sec:") // a script's done() may print anything after it
	total, rate := p.find(`(\d+) requests in (\S+),`), p.find(`Requests/sec: (\S+)$`)
	if total == nil || rate == nil {
		return Summary{}, false
	}
	answered := number(total[0])
	elapsed := seconds(total[1])
	if number(rate[0]) >= 1 { // more exact than a time such as "1.01m"
		elapsed = answered / number(rate[0])
	}
	// A broken request is not in the total. One that timed out is: its answer came, but late.
	var broken, late float64
	if socket := p.find(`Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)$`); socket != nil {
		broken, late = number(socket[0])+number(socket[1])+number(socket[2]), number(socket[3])
	}
	s := Summary{Requests: answered + broken, PerSecond: (answered + broken) / elapsed, Failed: new(broken + late)}
	// wrk2 counts a waiting connection as a time-out every two seconds, and times the answer all the same.
	if late > 0 && (strings.HasPrefix(p.before, "Thread calibration:") || p.has("HdrHistogram")) {
		s.Failed, late = nil, 0
	}
	s.Untimed = broken + late
	s.MaybeFailed = min(p.sum(`Non-2xx or 3xx responses: (\d+)$`), answered-late) // a late 503 is in both counts
	if mean := p.find(`Latency (\S+) \S+ \S+ \S+%$`); mean != nil {
		s.setLatency("mean", seconds(mean[0]), 0)
	}
	for _, row := range p.until("Uncorrected Latency").all(`(\d+)(?:\.000)?% (\S+)$`) {
		s.setLatency(row[0], seconds(row[1]), 0)
	}
	return s, true
}

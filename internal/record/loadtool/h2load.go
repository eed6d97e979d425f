package loadtool

import "strings"

// readH2load reads:
//
//	finished in 635.89ms, 283.07 req/s, 8.51KB/s
//	requests: 200 total, 200 started, 200 done, 120 succeeded, 80 failed, 20 errored, 0 timeout
//	status codes: 120 2xx, 0 3xx, 40 4xx, 20 5xx
//	                     min         max         mean         sd        +/- sd
//	time for request:    12.20ms     14.19ms     12.64ms       305us    81.67%
func readH2load(p passage) (Summary, bool) {
	head := p.find(`finished in (\S+), (\S+) req/s.*\n` +
		`requests: (\d+) total, (\d+) started, (\d+) done, \d+ succeeded, (\d+) failed, (\d+) errored.*\n` +
		`status codes: .* (\d+) 5xx$`)
	if head == nil {
		return Summary{}, false
	}
	total, started, done := number(head[2]), number(head[3]), number(head[4])
	failed, errored := number(head[5]), number(head[6])
	// The requests that a broken connection never sent count as errored too.
	requests := max(done, min(total, started))
	unsent := max(0, total-requests)
	broken, badStatus := errored-unsent, failed-errored
	serverErrors := min(number(head[7]), badStatus) // statuses are counted before their requests end
	s := Summary{Requests: requests, Failed: new(broken + serverErrors), MaybeFailed: badStatus - serverErrors, Untimed: broken}
	if unsent > 0 && broken == 0 { // connections were refused, and it does not say how many
		s.Failed, s.MaybeFailed = nil, badStatus
	}
	// Its rate leaves out the broken requests, and its time includes the warm-up.
	s.PerSecond = requests / seconds(head[0])
	if requests > broken {
		s.PerSecond = number(head[1]) * requests / (requests - broken)
	}
	if table := p.find(`(min max .*) \+/- sd\n(?:time for )?request ?: (.*) \S+%$`); table != nil {
		for name, value := range columns(strings.Fields(table[0]), strings.Fields(table[1])) {
			s.setLatency(name, seconds(value), 10e-6) // cut to microseconds
		}
	}
	return s, true
}

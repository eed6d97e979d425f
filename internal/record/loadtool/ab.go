package loadtool

// readAB reads ApacheBench:
//
//	Complete requests:      200
//	   (Connect: 0, Receive: 20, Length: 79, Exceptions: 20)
//	Requests per second:    300.66 [#/sec] (mean)
//	Total:         12   13   0.2     13      13
//	  50%     13
func readAB(p passage) (Summary, bool) {
	p = p.until("(longest request)")
	total, rate := p.find(`Complete requests: (\d+)\nFailed requests: `), p.find(`Requests per second: (\S+) `)
	if total == nil || rate == nil {
		return Summary{}, false
	}
	// "Length" is no error: it counts answers that differ in size from the first.
	var reset, unanswered float64
	if kinds := p.find(`\(Connect: (\d+), Receive: (\d+), Length: \d+, Exceptions: (\d+)\)$`); kinds != nil {
		// A reset is in the total, and counts under both Receive and Exceptions.
		reset = number(kinds[1])
		unanswered = number(kinds[0]) + max(0, number(kinds[2])-reset)
	}
	complete := number(total[0])
	s := Summary{
		Requests: complete + unanswered, PerSecond: number(rate[0]) * (complete + unanswered) / complete,
		Failed: new(reset + unanswered), Untimed: unanswered,
		MaybeFailed: min(p.sum(`Non-2xx responses: (\d+)$`), complete-reset),
	}
	// "Time per request" is finer, but it is worked out from the rate and not measured.
	if mean := p.find(`Total: \d+ (\d+) `); mean != nil {
		s.setLatency("mean", number(mean[0])/1e3, leastRounded)
	}
	for _, row := range p.all(`(\d+)% (\d+)$`) {
		s.setLatency(row[0], number(row[1])/1e3, leastRounded)
	}
	return s, true
}

package loadtool

// readPgbench reads:
//
//	number of transactions actually processed: 1485
//	number of failed transactions: 1479 (30.370%)
//	latency average = 2.352 ms
//	latency stddev = 0.338 ms
//	tps = 1486.423994 (without initial connection time)
func readPgbench(p passage) (Summary, bool) {
	total := p.find(`number of transactions actually processed: (\d+)`)
	rate := p.find(`tps = (\S+) \((?:without initial|excluding connections|including reconnection)`)
	if total == nil || rate == nil {
		return Summary{}, false
	}
	// Neither the total nor the rate includes the failed ones, which version 15 was the first to count.
	succeeded := number(total[0])
	s := Summary{Requests: succeeded}
	if failed := p.find(`number of failed transactions: (\d+) `); failed != nil {
		s.Untimed = number(failed[0])
		s.Requests += s.Untimed
		s.Failed = new(s.Untimed)
	}
	s.PerSecond = number(rate[0]) * s.Requests / succeeded
	if p.has("Run was aborted") { // the errors that end a client are not counted
		s.Failed, s.MaybeFailed = nil, s.Untimed
	}
	// Without a deviation, the average is only the number of clients over the rate.
	if mean := p.find(`latency average = (\S+) ms\nlatency stddev`); mean != nil {
		s.setLatency("mean", number(mean[0])/1e3, 5e-6) // rounded to microseconds
	}
	return s, true
}

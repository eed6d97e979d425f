package loadtool

import "strings"

// readJMeter reads a running total of JMeter's summariser. Ant and Maven put a tag before it.
//
//	summary =   5000 in 00:00:45 =  111.9/s Avg:   826 Min:    32 Max:  5003 Err:     0 (0.00%)
func readJMeter(p passage) (Summary, bool) {
	total := p.find(`(?:\[\w+\] )?summary = (\d+) in \S+ = (\S+)/s Avg: (\d+) Min: \d+ Max: \d+ Err: (\d+) \(`)
	if total == nil {
		return Summary{}, false
	}
	s := Summary{
		Requests:  number(total[0]),
		PerSecond: number(strings.Replace(total[1], ",", ".", 1)), // written as in the user's language
		Failed:    new(0.0), MaybeFailed: number(total[3]),        // any 4xx or failed assertion is an error to it
	}
	s.setLatency("mean", number(total[2])/1e3, leastTruncated)
	return s, true
}

// jmeterRunning is false once the run has ended, or another has begun.
func jmeterRunning(p passage) bool { return !p.has("Tidying up") && !p.has("Creating summariser") }

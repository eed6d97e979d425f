package loadtool

import "math"

const (
	// heyKept is how many answers hey keeps. Its statuses and quantiles cover no
	// others, and its mean divides the time of all answers by this number.
	heyKept = 1_000_000
	// heyStep is the last digit of its times and its rate.
	heyStep = 0.0001
)

// readHey reads:
//
//	Total:	0.6598 secs
//	Requests/sec:	303.1054
//	50% in 0.0132 secs
//	[200]	120 responses
//	[20]	Get "http://127.0.0.1/": EOF
func readHey(p passage) (Summary, bool) {
	head := p.find(`Summary:\nTotal: (\S+) secs\nSlowest: .*\nFastest: .*\nAverage: (\S+) secs\nRequests/sec: (\S+)$`)
	if head == nil || !p.has("Status code distribution:") {
		return Summary{}, false
	}
	var answered, bad float64
	for _, row := range p.all(`\[(\d+)\] (\d+) responses$`) {
		answered += number(row[1])
		if isErrorStatus(number(row[0])) {
			bad += number(row[1])
		}
	}
	// hey prints no total. The lists give it exactly if they are whole, and time by rate nearly.
	elapsed, rate := number(head[0]), number(head[2])
	broken := p.sum(`\[(\d+)\] \D`)
	s := Summary{Requests: answered + broken, PerSecond: rate}
	if math.Abs(s.Requests-elapsed*rate) > (elapsed+rate)*heyStep {
		s.Requests = math.Round(elapsed * rate)
		if answered == heyKept {
			s.MaybeFailed = bad + broken
			return s, true
		}
		if broken == 0 {
			return Summary{}, true
		}
		broken = s.Requests - answered // each reset has a line of its own, so the list can outgrow maxKept
	}
	s.Failed, s.Untimed = new(bad+broken), broken
	if answered <= heyKept {
		s.setLatency("mean", number(head[1]), 5*heyStep)
		for _, row := range p.all(`(\d+)%%? in (\S+) secs$`) { // some versions double the sign
			s.setLatency(row[0], number(row[1]), 5*heyStep)
		}
	}
	return s, true
}

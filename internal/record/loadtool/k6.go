package loadtool

import "strings"

// k6Metric matches a metric's line up to its values. The old layout marks a threshold's result first.
func k6Metric(name string) string { return `(?:[✓✗] )?` + name + `\.*: ` }

// readOldK6 reads the layout before k6 1.0: one list in alphabetical order, with no headings.
func readOldK6(p passage) (Summary, bool) {
	if p.before == "NETWORK" { // the same line in the new layout
		return Summary{}, false
	}
	return readK6(p)
}

// readK6 takes the first line of each metric, as those of scenarios and groups follow the totals:
//
//	http_req_duration...: avg=12.86ms min=12.18ms med=12.82ms max=14.27ms p(90)=13.18ms p(95)=13.32ms
//	http_req_failed.....: 30.00% 60 out of 200
//	http_reqs...........: 200    306.123339/s
func readK6(p passage) (Summary, bool) {
	const counter = `(\d+) (\S+)/s$`
	iterations, requests := p.find(k6Metric("iterations")+counter), p.find(k6Metric("http_reqs")+counter)
	if iterations == nil && requests == nil {
		return Summary{}, false
	}
	var s Summary
	var trend []string
	// k6 counts neither gRPC calls nor anything like a request on a WebSocket.
	// Beside those, http_reqs is only a part of the load.
	switch other := p.find(k6Metric(`(?:ws_sessions|grpc_streams|browser_\w+)`)) != nil; {
	case other:
	case p.has("grpc_req_duration."):
		if count := p.find(k6Metric("grpc_req_duration") + `.*\bcount=(\d+)`); count != nil && requests == nil {
			s.Requests = number(count[0])
			s.PerSecond = s.Requests * number(iterations[1]) / number(iterations[0])
			trend = p.find(k6Metric("grpc_req_duration") + `(.*)`)
		}
	case requests != nil:
		s.Requests, s.PerSecond = number(requests[0]), number(requests[1])
		if failed := p.find(k6Metric("http_req_failed") + `\S+% (?:✓ )?(\d+) (?:out of|✗) `); failed != nil {
			s.Failed, s.MaybeFailed = new(0.0), number(failed[0])
		}
		trend = p.find(k6Metric("http_req_duration") + `(.*)`)
	}
	for stat := range strings.FieldsSeq(strings.Join(trend, "")) {
		// With --summary-time-unit, a time can be as coarse as "0.01s".
		if name, value, _ := strings.Cut(stat, "="); !strings.HasPrefix(value, "0.0") {
			s.setLatency(name, seconds(value), 0)
		}
	}
	return s, true
}

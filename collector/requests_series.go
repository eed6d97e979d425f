package collector

import (
	"cmp"
	"strconv"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/histogram"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
	"github.com/pinchpoint/pinchpoint/internal/host/timing"
)

// requestSide is the series of listeners, or those of peers. A metric that a side lacks is nil.
type requestSide struct {
	duration, unanswered, inFlight, oldest, unsent *Metric
	unread, levelCount, levelTime, levelFastest    *Metric
	opened, setup                                  *Metric

	// layoutOf gives a service's buckets.
	layoutOf func(service string) *histogram.Layout
	labels   addressLabels
	series   map[requestKey]*requestSeries
}

type requestKey struct{ service, address string }

type requestSeries struct {
	timing.Counts
	// These are of the reading at lastSeen.
	lastSeen time.Time
	withheld timing.Doubt
	inFlight uint64
	oldest   time.Duration
}

func newRequestSides(d *declared, recording bool) (listeners, peers requestSide) {
	usual := timing.Layout()
	fine := usual
	if recording {
		fine = usual.Refined(int64(10*time.Microsecond), int64(5*time.Minute))
	}
	labels := []string{"service", "listener"}
	byLevel := []string{"service", "listener", "in_flight"}
	listeners = requestSide{
		layoutOf: func(string) *histogram.Layout { return fine }, labels: newAddressLabels(), series: map[requestKey]*requestSeries{},
		duration:     d.histogram("listener_request_duration_seconds", "Time from a request's arrival to the first byte of its answer.", labels...).fromZero(),
		unread:       d.counter("listener_unread_seconds_total", "The part of listener_request_duration_seconds before the service read the request, accept queue included.", labels...).fromZero(),
		unanswered:   d.histogram("listener_unanswered_duration_seconds", "Age of the requests whose connection either end closed with no answer.", labels...).fromZero(),
		inFlight:     d.gauge("listener_requests_in_flight", "Requests that have arrived and have no answer yet.", labels...),
		oldest:       d.gauge("listener_oldest_request_age_seconds", "Age of the oldest request in flight. 0 when there is none.", labels...),
		unsent:       d.counter("listener_unsent_seconds_total", "Time that the later parts of answers were held back, by Nagle's algorithm or a slow network. It is counted from the part before.", labels...).fromZero(),
		levelCount:   d.counter("listener_requests_by_in_flight_total", "Answered requests, by how many were in flight on arrival: up to that power of two, and above the one before.", byLevel...).fromZero(),
		levelTime:    d.counter("listener_request_seconds_by_in_flight_total", "The time of those requests.", byLevel...).fromZero(),
		levelFastest: d.gauge("listener_fastest_request_seconds", "The least time among those since the last scrape. Left out when there were none.", byLevel...),
	}
	labels = []string{"service", "peer"}
	peers = requestSide{
		layoutOf: func(service string) *histogram.Layout {
			if service == labelvalue.Load { // its calls may be all that is seen of the traffic
				return fine
			}
			return usual
		},
		labels: newAddressLabels(), series: map[requestKey]*requestSeries{},
		duration:   d.histogram("peer_call_duration_seconds", "Time from a call's first byte out to the first byte back.", labels...).fromZero(),
		unanswered: d.histogram("peer_unanswered_duration_seconds", "Age of the calls whose connection either end closed with no answer.", labels...).fromZero(),
		inFlight:   d.gauge("peer_calls_in_flight", "Calls that have gone out and have no answer yet.", labels...),
		oldest:     d.gauge("peer_oldest_call_age_seconds", "Age of the oldest call in flight. 0 when there is none.", labels...),
		unsent:     d.counter("peer_unsent_seconds_total", "Time that the later parts of calls were held back, as for answers.", labels...).fromZero(),
		opened:     d.counter("peer_connections_opened_total", "New connections to the peer.", labels...).fromZero(),
		setup:      d.counter("peer_connection_setup_seconds_total", "Time to set those up: connecting, the TLS handshake and the login.", labels...).fromZero(),
	}
	return listeners, peers
}

func (s *requestSide) take(subject *timing.Subject, now time.Time) {
	if !s.labels.now.Equal(now) {
		s.labels.begin(now)
	}
	key := requestKey{subject.Service, subject.Address}
	key.address = s.labels.admit(key.service, key.address)
	series := s.series[key]
	if series == nil {
		series = &requestSeries{}
		s.series[key] = series
	}
	if !series.lastSeen.Equal(now) {
		series.lastSeen, series.withheld, series.inFlight, series.oldest = now, 0, 0, 0
	}
	if subject.Growth != nil {
		series.Add(subject.Growth)
	}
	series.withheld = cmp.Or(series.withheld, subject.Withheld)
	series.inFlight += subject.InFlight
	series.oldest = max(series.oldest, subject.Oldest)
}

func (s *requestSide) emit(sink *Sink, now time.Time) {
	for key, series := range s.series {
		if !series.lastSeen.Equal(now) {
			// The kernel's entry may be dropped to make room, and come back.
			if series.inFlight, series.oldest = 0, 0; now.Sub(series.lastSeen) > addressIdle {
				delete(s.series, key)
				continue
			}
		}
		s.emitSeries(sink, key, series)
	}
}

func (s *requestSide) emitSeries(sink *Sink, key requestKey, series *requestSeries) {
	addTime := func(m *Metric, nanoseconds uint64) {
		sink.Add(m, time.Duration(nanoseconds).Seconds(), key.service, key.address)
	}
	if series.Opened > 0 {
		sink.Add(s.opened, float64(series.Opened), key.service, key.address)
		addTime(s.setup, series.Setup)
	}
	if series.withheld != 0 {
		sink.Missing(s.withheldGap(key, series.withheld))
		return
	}
	sink.Add(s.inFlight, float64(series.inFlight), key.service, key.address)
	addTime(s.oldest, uint64(series.oldest))
	for m, h := range map[*Metric]timing.Histogram{s.duration: series.Answered, s.unanswered: series.Unanswered} {
		if h.Cells != nil {
			layout := s.layoutOf(key.service)
			sink.AddHistogram(m, layout.Export(h.Cells[:len(layout.Upper)], h.Sum), key.service, key.address)
		}
	}
	if series.Unsent > 0 {
		addTime(s.unsent, series.Unsent)
	}
	if s.unread == nil || series.Answered.Cells == nil {
		return
	}
	addTime(s.unread, series.Unread)
	for n := range series.ByInFlight {
		level, inFlight := &series.ByInFlight[n], strconv.Itoa(1<<n)
		if level.Count > 0 {
			sink.Add(s.levelCount, float64(level.Count), key.service, key.address, inFlight)
			sink.Add(s.levelTime, time.Duration(level.Time).Seconds(), key.service, key.address, inFlight)
		}
		if level.Fastest > 0 {
			sink.Add(s.levelFastest, time.Duration(level.Fastest).Seconds(), key.service, key.address, inFlight)
			level.Fastest = 0
		}
	}
}

func (s *requestSide) withheldGap(key requestKey, doubt timing.Doubt) Gap {
	gap := Gap{
		Reading: labelvalue.RequestTimes, Subject: key.address,
		Cause: "answers there come out of turn or in parts, as with HTTP/2, gRPC, pipelining, pushes or a slow network, so any time would be wrong",
		Fix:   "take latency from the load tool, an access log or the application's own metrics",
	}
	if doubt == timing.UnknownOpening {
		gap.Cause = "short connections there begin with a quick exchange that may be a login, and cannot be told from a request"
	}
	if s.unread == nil {
		gap.Reading, gap.Subject = labelvalue.CallTimes, labelvalue.Call(key.service, key.address)
	}
	return gap
}

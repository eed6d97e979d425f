//go:build integration

package timing

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	requestTimes    = "pinchpoint_listener_request_duration_seconds"
	unansweredTimes = "pinchpoint_listener_unanswered_duration_seconds"
	unreadSeconds   = "pinchpoint_listener_unread_seconds_total"
	unsentSeconds   = "pinchpoint_listener_unsent_seconds_total"
	inFlight        = "pinchpoint_listener_requests_in_flight"
	oldestAge       = "pinchpoint_listener_oldest_request_age_seconds"
	requestsByLevel = "pinchpoint_listener_requests_by_in_flight_total"
	secondsByLevel  = "pinchpoint_listener_request_seconds_by_in_flight_total"
	callTimes       = "pinchpoint_peer_call_duration_seconds"
	callsInFlight   = "pinchpoint_peer_calls_in_flight"
	opened          = "pinchpoint_peer_connections_opened_total"
	setupSeconds    = "pinchpoint_peer_connection_setup_seconds_total"
	unreadable      = "pinchpoint_unreadable"
)

// reading is one scrape. Its methods take labels as "name=value".
type reading struct {
	testbed.Scrape
	families map[string]*dto.MetricFamily
}

// within returns an error unless the samples add up to between low and high. None add up to 0.
func (r reading) within(low, high float64, name string, labels ...string) error {
	if got := r.Sum(name, labels...); got < low || got > high {
		return fmt.Errorf("%s%v = %.4g, want %.4g to %.4g", name, labels, got, low, high)
	}
	return nil
}

func (r reading) is(want int, name string, labels ...string) error {
	return r.within(float64(want), float64(want), name, labels...)
}

// withheld reports whether a listener is flagged as not taking turns.
func (r reading) withheld(listener string) bool {
	return r.Sum(unreadable, "collector=requests", "reading=request_times", "subject="+listener) == 1
}

// idle returns an error if a listener is flagged, or has a request that is waiting or was never answered.
func (r reading) idle(listener string) error {
	if r.withheld(listener) {
		return fmt.Errorf("the times of %s are withheld", listener)
	}
	return errors.Join(r.is(0, inFlight, "listener="+listener), r.is(0, unansweredTimes+"_count", "listener="+listener))
}

// histogram returns the first that has the labels, or nil.
func (r reading) histogram(name string, labels ...string) *dto.Histogram {
	for _, metric := range r.families[name].GetMetric() {
		missing := slices.Clone(labels)
		for _, pair := range metric.GetLabel() {
			missing = slices.DeleteFunc(missing, func(label string) bool { return label == pair.GetName()+"="+pair.GetValue() })
		}
		if len(missing) == 0 {
			return metric.GetHistogram()
		}
	}
	return nil
}

// untimed reports whether a listener is a unix socket on a kernel before 6.3, which cannot time it.
func untimed(t *testing.T, listener string) bool {
	t.Helper()
	var system unix.Utsname
	must(t, unix.Uname(&system))
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	must(t, err)
	return strings.HasPrefix(listener, "unix:") && slices.Compare([]int{major, minor}, []int{6, 3}) < 0
}

// admitsUntimed returns an error unless the exporter says that it cannot time a unix socket, and gives no figure for it.
func (r reading) admitsUntimed(listener string) error {
	found := slices.Concat(r.Select(requestTimes+"_count", "listener="+listener), r.Select(unansweredTimes+"_count", "listener="+listener),
		r.Select(inFlight, "listener="+listener), r.Select(callTimes+"_count", "peer="+listener))
	if len(found) > 0 {
		return fmt.Errorf("this kernel cannot time unix sockets, yet there is %v", found)
	}
	return r.Equals(1, unreadable, "reading=unix_request_times", "subject="+listener)
}

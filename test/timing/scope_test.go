//go:build integration

package timing

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// startPlainGo runs a Go server in a process of its own.
func startPlainGo(t *testing.T, address string) {
	t.Helper()
	testbed.Start(t, os.Args[0], goServerCommand, "", "", "http://"+address)
	testbed.AwaitListener(t, address)
}

// call makes one request of answerLate.
func (s *scene) call(conn net.Conn) span {
	s.Helper()
	delay := scaled(200 * time.Millisecond)
	whole := during(func() {
		s.send(conn, "GET "+delayPath(delay)+" HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: test\r\n\r\n")
		must(s.T, readAnswer(bufio.NewReader(conn)))
	})
	return span{delay.Seconds(), whole.until(whole).most}
}

// The exporter saw neither connect nor accept, and the first thing that it sees on one connection is an answer.
func TestConnectionsOlderThanTheExporter(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func(t *testing.T) {
		const peer = "127.0.0.1:8000"
		startPlainGo(t, peer)
		s := listen(t, "tcp")
		outbound := s.keep(dial(t.Context(), peer, nil))
		s.call(outbound)
		idleClient, idleServer := s.connect()
		s.exchange(idleClient, idleServer)
		busyClient, busyServer := s.connect()
		unseen := s.begin(busyClient)
		s.receive(busyServer, aRequest)

		s.watchedBy(startWatcher(t))
		s.answer(unseen, busyClient, busyServer)
		var requests, calls spans
		for range 3 {
			requests = append(requests, s.exchange(idleClient, idleServer), s.exchange(busyClient, busyServer))
			calls = append(calls, s.call(outbound))
		}
		s.expectTimed(requests)
		s.expect(func(r reading) error {
			problems := []error{calls.check(r, callTimes, "peer="+peer), calls.check(r, requestTimes, "listener="+peer), r.is(0, opened, "peer="+peer)}
			listeners := []string{peer, s.address, s.watcher.Address}
			for _, sample := range r.Samples {
				if label, ok := sample.Metric["peer"]; ok && !slices.Contains(listeners, string(label)) {
					problems = append(problems, fmt.Errorf("nothing listens at the peer of %v", sample))
				}
			}
			return errors.Join(problems...)
		})
	})
}

func TestAnUnwatchedServiceHasNoSeries(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func(t *testing.T) {
		const watched, unwatched = "127.0.0.1:8000", "127.0.0.1:8001"
		startPlainGo(t, watched)
		startPlainGo(t, unwatched)
		s := (&scene{T: t, address: watched, label: "listener=" + watched}).watchedBy(startWatcher(t, "--process=chosen="+goServerCommand+".*:8000"))
		chosen, other := s.dial(), s.keep(dial(t.Context(), unwatched, nil))
		var requests spans
		for range 3 {
			requests = append(requests, s.call(chosen))
			s.call(other)
		}
		s.expectTimed(requests)
		s.expect(func(r reading) error {
			var problems []error
			for _, name := range []string{requestTimes + "_count", unreadSeconds, inFlight, requestsByLevel, callTimes + "_count", callsInFlight, opened, setupSeconds} {
				if all := r.Select(name); len(all) != len(r.Select(name, "service=chosen", s.label)) {
					problems = append(problems, fmt.Errorf("only the chosen listener should be in:\n%v", all))
				}
			}
			return errors.Join(problems...)
		})
	})
}

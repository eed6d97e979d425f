//go:build integration

package timing

import (
	"errors"
	"net"
	"strings"
	"time"
)

// turnOf plays a turn of messages that have only their sizes, which is all that the exporter sees.
func (s *scene) turnOf(client, server net.Conn, asked, answered int, delay time.Duration) {
	s.Helper()
	s.send(client, strings.Repeat("q", asked))
	s.receive(server, strings.Repeat("q", asked))
	time.Sleep(delay)
	s.send(server, strings.Repeat("a", answered))
	s.receive(client, strings.Repeat("a", answered))
}

func (s *scene) expectCount(count int) {
	s.Helper()
	s.expect(func(r reading) error {
		return errors.Join(r.is(count, requestTimes+"_count", s.label), r.idle(s.address))
	})
}

// slowTurn is longer than a healthy handshake takes.
const slowTurn = 80 * time.Millisecond

// Large requests of different sizes begin as TLS does.
func variedRequestsAreNoHandshake(s *scene) {
	client, server := s.connect()
	for _, size := range []int{420, 260, 700} {
		s.turnOf(client, server, size, 2000, slowTurn)
	}
	s.expectCount(3)
}

func twoRequestsAreNoHandshake(s *scene) {
	client, server := s.connect()
	s.turnOf(client, server, 420, 2000, slowTurn)
	s.turnOf(client, server, 260, 2000, slowTurn)
	s.hangUp(client, server)
	s.expectCount(2)
}

// The sizes are those of Node, which sends the end of its handshake and its first request in one write.
func slowHandshakeOnAKeptConnection(s *scene) {
	client, server := s.connect()
	s.turnOf(client, server, 346, 1065, slowTurn)
	for _, size := range []int{64 + 89, 89, 89} {
		s.turnOf(client, server, size, 143, slowTurn)
	}
	s.expectCount(3)
}

func slowHandshakeOnAOneShotConnection(s *scene) {
	client, server := s.connect()
	s.turnOf(client, server, 346, 1519, slowTurn)
	s.turnOf(client, server, 80+84, 121, slowTurn)
	s.turnOf(client, server, 24, 24, 0)
	s.hangUp(client, server)
	s.expectCount(1)
}

// A query can have the size of a handshake's last message, but no handshake has so short an answer before it.
func queryAfterALogin(s *scene) {
	client, server := s.connect()
	s.send(server, strings.Repeat("g", 104))
	s.receive(client, strings.Repeat("g", 104))
	s.turnOf(client, server, 228, 34, 0)
	s.turnOf(client, server, 64, 69, 0)
	s.expectCount(1)
}

// The body has the size of TLS's ChangeCipherSpec.
func shortBodyIsNoHandshake(s *scene) {
	for range 3 {
		client, server := s.connect()
		s.turnOf(client, server, 220, 127, 0)
		s.send(server, "hello\n")
		s.receive(client, "hello\n")
		s.hangUp(client, server)
	}
	s.expectCount(3)
}

func quickPageBeforeASlowOneIsTimed(s *scene) {
	for range 25 {
		client, server := s.connect()
		s.turnOf(client, server, 90, 140, 0)
		s.turnOf(client, server, 95, 160, scaled(40*time.Millisecond))
		s.hangUp(client, server)
	}
	s.expectCount(50)
}

// As Redis's AUTH, before each slow command.
func unknownLoginIsWithheld(s *scene) {
	for range 25 {
		client, server := s.connect()
		s.turnOf(client, server, 27, 5, 0)
		s.turnOf(client, server, 33, 12, scaled(40*time.Millisecond))
		s.hangUp(client, server)
	}
	s.expect(func(r reading) error {
		if !r.withheld(s.address) || r.histogram(requestTimes, s.label) != nil {
			return errors.New("the times are not withheld")
		}
		return nil
	})
}

//go:build integration

package timing

import (
	"errors"
	"net"
	"time"
)

// hang leaves three requests waiting: a connection's later one, a first one, and one that is not read.
func hang(s *scene) {
	usedClient, usedServer := s.connect()
	requests := spans{s.exchange(usedClient, usedServer)}
	newClient, newServer := s.connect()
	unreadClient, unreadServer := s.connect()

	oldest := s.begin(usedClient)
	s.receive(usedServer, aRequest)
	pause()
	pause()
	first, unread := s.begin(newClient), s.begin(unreadClient)
	s.receive(newServer, aRequest)
	waiting := func(count int, oldest moment) {
		s.Helper()
		pause()
		asked := time.Now()
		s.expect(func(r reading) error {
			age := spans{oldest.until(moment{asked, time.Now()})}
			return errors.Join(r.is(count, inFlight, s.label), age.total(r, oldestAge, s.label))
		})
	}
	waiting(3, oldest)
	requests = append(requests, s.answer(oldest, usedClient, usedServer))
	waiting(2, first)

	s.receive(unreadServer, aRequest)
	requests = append(requests, s.answer(first, newClient, newServer), s.answer(unread, unreadClient, unreadServer))
	s.hangUp(usedClient, usedServer, newClient, newServer, unreadClient, unreadServer)
	s.expectTimed(requests)
	s.expect(func(r reading) error { return r.is(0, oldestAge, s.label) })
}

func serverGivesUp(s *scene) {
	giveUp(s, func(client, server net.Conn) {
		s.hangUp(server)
		s.receiveEnd(client)
		s.hangUp(client)
	})
}

func clientGivesUp(s *scene) {
	giveUp(s, func(client, server net.Conn) {
		s.hangUp(client)
		s.receiveEnd(server)
		s.hangUp(server)
	})
}

// giveUp ends two connections with no answer: one at its first request, and one at its second.
func giveUp(s *scene, end func(client, server net.Conn)) {
	var answered, unanswered spans
	for _, used := range []bool{false, true} {
		client, server := s.connect()
		if used {
			answered = append(answered, s.exchange(client, server))
		}
		request := s.begin(client)
		s.receive(server, aRequest)
		pause()
		s.expect(func(r reading) error { return r.is(1, inFlight, s.label) })
		unanswered = append(unanswered, request.until(during(func() { end(client, server) })))
	}
	s.expect(func(r reading) error {
		return errors.Join(r.is(0, inFlight, s.label), unanswered.check(r, unansweredTimes, s.label), answered.check(r, requestTimes, s.label))
	})
}

//go:build integration

package timing

import (
	"errors"
	"net"
	"slices"
	"time"
)

const splitAnswers = 40

// answerInTwoWrites returns, in order of size, the seconds from each body's writing to its arrival.
func answerInTwoWrites(s *scene, noDelay bool) []float64 {
	client, server := s.connect()
	must(s.T, server.(*net.TCPConn).SetNoDelay(noDelay))
	var waits []float64
	for range splitAnswers {
		s.begin(client)
		s.receive(server, aRequest)
		s.send(server, answerHead)
		written := time.Now()
		s.send(server, answerBody)
		s.receive(client, anAnswer)
		waits = append(waits, time.Since(written).Seconds())
	}
	slices.Sort(waits)
	return waits
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// nagleHoldsTheBody until the client's delayed acknowledgement of the head.
func nagleHoldsTheBody(s *scene) {
	waits := answerInTwoWrites(s, false)
	// The median leaves out the times when the test itself was kept waiting.
	least := waits[splitAnswers/2] * splitAnswers / 2
	s.expect(func(r reading) error {
		return errors.Join(r.within(least, 1.1*sum(waits), unsentSeconds, s.label), r.is(splitAnswers, requestTimes+"_count", s.label))
	})
}

func nothingHoldsTheBody(s *scene) {
	waits := answerInTwoWrites(s, true)
	s.expect(func(r reading) error {
		return errors.Join(r.within(0, sum(waits), unsentSeconds, s.label), r.is(splitAnswers, requestTimes+"_count", s.label))
	})
}

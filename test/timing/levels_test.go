//go:build integration

package timing

import (
	"errors"
	"net"
	"strconv"
	"sync"
	"time"
)

const burstSize = 16

func latencyGrowsBehindAMutex(s *scene) {
	var mutex sync.Mutex
	// The last eight of a burst wait 12.5 turns on average, and the first two wait 1.5.
	expectGrowth(s, 3, 20, func() {
		mutex.Lock()
		defer mutex.Unlock()
		time.Sleep(scaled(60 * time.Millisecond))
	})
}

func latencyIsFlatInALongPoll(s *scene) {
	expectGrowth(s, 0.67, 1.5, func() { time.Sleep(scaled(900 * time.Millisecond)) })
}

// expectGrowth sends bursts of requests, and bounds the mean latency at 9 to 16 in flight, in units of that at 1 to 2.
func expectGrowth(s *scene, least, most float64, work func()) {
	const bursts = 3
	var clients, servers [burstSize]net.Conn
	for i := range burstSize {
		clients[i], servers[i] = s.connect()
	}
	for range bursts {
		// No work starts until all have arrived, so that each finds all the earlier ones in flight.
		for i := range burstSize {
			s.begin(clients[i])
			s.receive(servers[i], aRequest)
		}
		for _, server := range servers {
			started := make(chan struct{})
			go func() {
				close(started)
				work()
				_, _ = server.Write([]byte(anAnswer)) // the client's read fails if this does
			}()
			<-started
			time.Sleep(time.Millisecond)
		}
		for _, client := range clients {
			s.receive(client, anAnswer)
		}
	}
	s.expect(func(r reading) error {
		level := func(top int) string { return "in_flight=" + strconv.Itoa(top) }
		var problems []error
		for top, count := range map[int]int{1: 1, 2: 1, 4: 2, 8: 4, 16: 8} {
			problems = append(problems, r.is(bursts*count, requestsByLevel, s.label, level(top)))
		}
		low := (r.Sum(secondsByLevel, s.label, level(1)) + r.Sum(secondsByLevel, s.label, level(2))) / 2
		return errors.Join(append(problems, r.within(least*8*low, most*8*low, secondsByLevel, s.label, level(16)),
			r.within(0.99*r.Sum(requestTimes+"_sum", s.label), 1.01*r.Sum(requestTimes+"_sum", s.label), secondsByLevel, s.label))...)
	})
}

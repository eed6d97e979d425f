package timing

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

const (
	// tidyEvery is how often the unix connections that have closed are taken out of the kernel's table, at the least.
	tidyEvery = time.Minute
	// From bpf/maps.h and bpf/connection.h.
	seats, mostTrustedDoubt = 1 << 14, 8
)

// flightReader's times are on the kernel's monotonic clock.
type flightReader struct {
	flights     []kernelFlight
	connections batches[kernelEnd, kernelConnection]
	lastTidied  time.Duration
}

// readFlights adds the requests in flight to the tallies. An idle host is spared both walks.
func (t *Timer) readFlights(census *socket.Census) error {
	var clock unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &clock); err != nil {
		return err
	}
	now := time.Duration(clock.Nano())
	var overTCP, overUnix bool
	for _, kept := range t.tallies {
		if kept.place.Kind == placeTCP {
			overTCP = overTCP || kept.running() != 0
		} else {
			overUnix = overUnix || kept.running() != 0
		}
	}
	var tcpErr, unixErr error
	if overTCP {
		tcpErr = t.readTCPFlights(now)
	}
	if t.TimesUnix && (overUnix || now-t.lastTidied > tidyEvery) {
		t.lastTidied, unixErr = now, t.readUnixConnections(census, now)
	}
	return errors.Join(tcpErr, unixErr)
}

func (t *Timer) readTCPFlights(now time.Duration) error {
	if t.flights == nil {
		t.flights = make([]kernelFlight, seats)
	}
	err := t.objects.Variables[kernelVarFlights].Get(t.flights)
	for i := range t.flights {
		if flight := &t.flights[i]; flight.Asked != 0 {
			if kept := t.tallies[flight.Ticket]; kept != nil && kept.running() > 0 {
				kept.Oldest = max(kept.Oldest, now-time.Duration(flight.Asked))
			}
		}
	}
	return err
}

// readUnixConnections also takes out those whose client is no longer in the census, since no hook sees one close.
func (t *Timer) readUnixConnections(census *socket.Census, now time.Duration) error {
	listed := now - time.Since(census.Began)
	table := t.objects.Maps[kernelMapUnixConnections]
	return t.connections.each(table, func(end kernelEnd, c *kernelConnection) {
		// A socket that has closed meanwhile may have left its address to a new one, which is then claimed again.
		closed := time.Duration(c.Spoke) < listed && !census.NoUnix && !census.Has(c.Inode) && table.Delete(end) == nil
		kept := t.tallies[c.Ticket]
		if kept == nil || !c.InFlight {
			return
		}
		age := max(0, now-time.Duration(c.Asked))
		trusted := c.Doubt <= mostTrustedDoubt && !c.Spoiled
		if closed {
			kept.abandon(trusted, t.layout.Cell(int64(age)), age)
			return
		}
		if kept.InFlight++; trusted {
			kept.Oldest = max(kept.Oldest, age)
		}
	})
}

// abandon counts a request whose client has gone unseen.
func (t *tally) abandon(trusted bool, cell int, age time.Duration) {
	t.lost++
	if trusted && t.Withheld == 0 {
		unanswered := Histogram{Cells: make([]uint64, len(t.last.Unanswered)), Sum: uint64(age)}
		unanswered.Cells[cell]++
		t.grow(&Counts{Unanswered: unanswered})
	}
}

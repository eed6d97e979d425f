package timing

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

// tidyEvery is how often the unix connections that have closed are taken out of the kernel's table.
const tidyEvery = time.Minute

type flightReader struct {
	flights     batches[kernelEnd, kernelFlight]
	connections batches[kernelEnd, kernelConnection]
	// Times are on the kernel's monotonic clock.
	lastTidied time.Duration
}

// readFlights adds the requests in flight to the tallies.
func (t *Timer) readFlights(census *socket.Census) error {
	var clock unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &clock); err != nil {
		return err
	}
	now := time.Duration(clock.Nano())
	listed := now - time.Since(census.Began)
	hasClosed := func(inode uint32, active uint64) bool {
		return inode != 0 && time.Duration(active) < listed && !census.NoUnix && !census.Has(inode)
	}
	if t.TimesUnix && now-t.lastTidied > tidyEvery {
		t.lastTidied = now
		table := t.objects.Maps[kernelMapUnixConnections]
		err := t.connections.each(table, func(end kernelEnd, c *kernelConnection) {
			if hasClosed(c.Inode, c.Spoke) {
				_ = table.Delete(end) // it fails only for what is gone already
			}
		})
		if err != nil {
			return err
		}
	}
	if !t.anyRunning() {
		return nil
	}
	table := t.objects.Maps[kernelMapFlights]
	return t.flights.each(table, func(end kernelEnd, flight *kernelFlight) {
		kept, age := t.tallies[flight.Place], max(0, now-time.Duration(flight.Asked))
		switch {
		case kept == nil:
		case hasClosed(flight.Inode, flight.Asked):
			// Its state goes too, or the kernel could count it again.
			if table.Delete(end) == nil {
				_ = t.objects.Maps[kernelMapUnixConnections].Delete(end)
				kept.abandon(flight.Trusted, t.layout.Cell(int64(age)), age)
			}
		case flight.Trusted:
			kept.Oldest = max(kept.Oldest, age)
			fallthrough
		default:
			kept.InFlight++
		}
	})
}

// anyRunning spares an idle host the walk through an empty table.
func (r *reader) anyRunning() bool {
	for _, kept := range r.tallies {
		if kept.last.Started != kept.last.Ended+kept.abandoned {
			return true
		}
	}
	return false
}

// abandon counts a request whose client has gone unseen.
func (t *tally) abandon(trusted bool, cell int, age time.Duration) {
	t.lost++
	t.abandoned++
	if trusted && t.Withheld == 0 {
		unanswered := Histogram{Cells: make([]uint64, len(t.last.Unanswered)), Sum: uint64(age)}
		unanswered.Cells[cell]++
		t.grow(&Counts{Unanswered: unanswered})
	}
}

package timing

import (
	"cmp"
	"errors"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/histogram"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

// peerMemory is how long an idle peer keeps its entry while there is room.
const peerMemory = time.Hour

// Subject is a listener, or one service's peer.
type Subject struct {
	Service, Address string
	Outbound         bool
	// Withheld is set when turn-taking does not give true times here. Then only Growth's connections mean anything.
	Withheld Doubt
	InFlight uint64
	Oldest   time.Duration
	// Growth is what was counted since the last reading, or nil for nothing.
	Growth *Counts
}

// Reading is all that the kernel has timed.
type Reading struct {
	Subjects []Subject
	// Dropped counts the events, since Open, for which the kernel had no room.
	Dropped uint64
	// Refused is the listeners and processes for which it has none now.
	Refused int
}

type reader struct {
	layout  *histogram.Layout
	period  uint64
	tallies map[uint32]*tally // by ticket
	// lost is the kernel's array of that name.
	lost        [slotCount]int64
	lostChanged bool

	places batches[kernelPlace, uint32]
	totals kernelTotals
	flightReader
}

func newReader() reader {
	return reader{layout: Layout(), period: 1, tallies: map[uint32]*tally{}}
}

// Read takes a reading. The census tells which unix sockets are still open.
func (t *Timer) Read(census *socket.Census, now time.Time) (*Reading, error) {
	var failure error
	err := t.places.each(t.objects.Maps[kernelMapPlaces], func(place kernelPlace, ticket *uint32) {
		if t.tallies[*ticket] == nil {
			t.tallies[*ticket] = &tally{place: place, lastUsed: now}
		}
		if err := t.objects.Maps[kernelMapSlots].Lookup(*ticket%slotCount, &t.totals); err != nil {
			failure = err
			return
		}
		t.tallies[*ticket].advance(&t.totals, t.period, place.Service != 0)
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if err := t.readFlights(census); err != nil {
		return nil, err
	}
	reading := &Reading{Refused: t.refused}
	for ticket, kept := range t.tallies {
		place, subject := kept.place, kept.conclude(now)
		if l := t.listeners[place]; l != nil {
			subject.Service, subject.Address = l.service, l.address
			t.setLost(ticket, kept.lost)
		} else {
			subject.Service, subject.Address, subject.Outbound = t.names[place.Service], t.peerAddress(place, kept), true
		}
		if subject.Service != "" && !census.IsOurs(place.tcpAddress()) { // a scraper's calls are none of its work
			reading.Subjects = append(reading.Subjects, subject)
		}
	}
	err = t.forgetPeers(now)
	t.period++
	if t.lostChanged {
		err, t.lostChanged = errors.Join(err, t.objects.Variables[kernelVarLost].Set(t.lost[:])), false
	}
	return reading, errors.Join(err, t.objects.Variables[kernelVarPeriod].Set(t.period), t.objects.Variables[kernelVarDropped].Get(&reading.Dropped))
}

// forgetPeers takes out the idle ones. The kernel adds a peer again at its next call.
func (t *Timer) forgetPeers(now time.Time) (err error) {
	patience := peerMemory
	if len(t.tallies)-len(t.listeners) > MaxPlaces/2 {
		patience = 0
	}
	for ticket, kept := range t.tallies {
		if service := kept.place.Service; service != 0 && (now.Sub(kept.lastUsed) > patience || t.names[service] == "") {
			err = cmp.Or(err, t.release(kept.place, ticket))
		}
	}
	return err
}

func (r *reader) setLost(ticket uint32, count int64) {
	if lost := &r.lost[ticket%slotCount]; *lost != count {
		*lost, r.lostChanged = count, true
	}
}

// peerAddress keeps a socket file's name once its listener has gone.
func (t *Timer) peerAddress(place kernelPlace, kept *tally) string {
	place.Service = 0
	if place.Kind != placeTCP {
		kept.address = cmp.Or(t.socketFiles[place], kept.address, labelvalue.Other)
	} else if kept.address == "" {
		kept.address = place.tcpAddress().String()
	}
	return kept.address
}

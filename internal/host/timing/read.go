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
	tallies map[kernelPlace]*tally
	// lost is the kernel's array of that name.
	lost        [MaxPlaces]int64
	lostChanged bool

	totals batches[kernelPlace, kernelTotals]
	flightReader
}

func newReader() reader {
	return reader{layout: Layout(), period: 1, tallies: map[kernelPlace]*tally{}}
}

// Read takes a reading. The census tells which unix sockets are still open.
func (t *Timer) Read(census *socket.Census, now time.Time) (*Reading, error) {
	take := func(place kernelPlace, totals *kernelTotals) {
		if t.tallies[place] == nil {
			t.tallies[place] = &tally{lastUsed: now}
		}
		t.tallies[place].advance(totals, t.period, place.Service != 0)
	}
	if err := errors.Join(t.totals.each(t.objects.Maps[kernelMapListeners], take), t.totals.each(t.objects.Maps[kernelMapPeers], take)); err != nil {
		return nil, err
	}
	if err := t.readFlights(census); err != nil {
		return nil, err
	}
	reading := &Reading{Refused: t.refused}
	for place, kept := range t.tallies {
		subject := kept.conclude(now)
		if l := t.listeners[place]; l != nil {
			subject.Service, subject.Address = l.service, l.address
			t.lost[l.slot], t.lostChanged = kept.lost, t.lostChanged || t.lost[l.slot] != kept.lost
		} else {
			subject.Service, subject.Address, subject.Outbound = t.names[place.Service], t.peerAddress(place, kept), true
		}
		if subject.Service != "" && !census.IsOurs(place.tcpAddress()) { // a scraper's calls are none of its work
			reading.Subjects = append(reading.Subjects, subject)
		}
	}
	t.forgetPeers(now)
	t.period++
	var err error
	if t.lostChanged {
		err, t.lostChanged = t.objects.Variables[kernelVarLost].Set(t.lost[:]), false
	}
	return reading, errors.Join(err, t.objects.Variables[kernelVarPeriod].Set(t.period), t.objects.Variables[kernelVarDropped].Get(&reading.Dropped))
}

// forgetPeers takes out the idle ones. The kernel adds a peer again at its next call.
func (t *Timer) forgetPeers(now time.Time) {
	patience := peerMemory
	if len(t.tallies)-len(t.listeners) > MaxPlaces/2 {
		patience = 0
	}
	for place, kept := range t.tallies {
		if place.Service != 0 && (now.Sub(kept.lastUsed) > patience || t.names[place.Service] == "") {
			_ = t.objects.Maps[kernelMapPeers].Delete(place) // it fails only for what is gone already
			delete(t.tallies, place)
		}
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

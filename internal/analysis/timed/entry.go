package timed

import (
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

const (
	// strayShare of the load's calls may go to a peer that is not under test, such as its own coordinator.
	strayShare = 0.02
	// Where the load's calls are not seen, a service is loaded from so many requests a second, or so many in flight.
	// A scraper or a health check stays below both.
	leastRate, leastInFlight = 2, 0.5
)

// Agree reports whether two counts of the same requests are within a tenth, or a request or two.
func Agree(a, b float64) bool { return math.Abs(a-b) <= max(a, b)/10+2 }

// Entry is where the load entered.
type Entry struct {
	// Traffic is nil when the kernel did not time the load.
	Traffic *catalog.TrafficSource
	// Withheld lists the addresses at which it could not, since turn-taking failed.
	Withheld []string

	// One of these is set along with Traffic.
	entryListeners, entryCalls []*turns
}

func (t *Times) findEntry(seconds float64) Entry {
	calls := slices.DeleteFunc(slices.Clone(t.calls), func(c *turns) bool { return c.Name != labelvalue.Load })
	all := sum(calls)
	calls = slices.DeleteFunc(calls, func(c *turns) bool {
		return !c.withheld && !sum(c.callees).withheld && c.arrived() <= strayShare*all.arrived()
	})
	if len(calls) == 0 {
		return atListeners(t.busiestFront(seconds))
	}
	var entry Entry
	var reached []*turns
	var peers []string
	for _, call := range calls {
		if call.withheld || sum(call.callees).withheld {
			entry.Withheld = append(entry.Withheld, call.address)
		}
		peers = append(peers, call.address)
		reached = append(reached, slices.DeleteFunc(slices.Clone(call.callees), func(l *turns) bool { return slices.Contains(reached, l) })...)
	}
	switch {
	case len(entry.Withheld) > 0:
		return entry
	// A listener sees more of a request's wait, but it may have other clients too.
	case len(reached) > 0 && Agree(sum(reached).answered, sum(calls).answered):
		return atListeners(reached)
	}
	return Entry{Traffic: new(catalog.LoadCallTraffic(peers)), entryCalls: calls}
}

func atListeners(listeners []*turns) Entry {
	if len(listeners) == 0 {
		return Entry{}
	}
	var services, addresses []string
	for _, l := range listeners {
		services, addresses = append(services, l.Name), append(addresses, l.address)
	}
	return Entry{Traffic: new(catalog.ListenerTraffic(services, addresses)), entryListeners: listeners}
}

// busiestFront is the busy listeners of one service, among those whose requests no watched service made.
func (t *Times) busiestFront(seconds float64) []*turns {
	internal := map[*turns]float64{}
	for _, call := range t.calls {
		for _, l := range call.callees {
			internal[l] += call.arrived()
			if call.withheld {
				internal[l] = math.Inf(1)
			}
		}
	}
	// Health checks are many and quick, and long polls few and slow. A load has both number and time.
	weight := func(l *turns) float64 {
		outside := l.arrived() - internal[l] - l.background
		if l.withheld || outside < l.arrived()/2 || outside < leastRate*seconds && l.seconds+l.unanswered*seconds < leastInFlight*seconds {
			return 0
		}
		return outside * (l.seconds + l.unanswered)
	}
	var best *turns
	for _, l := range t.listeners {
		if weight(l) > 0 && (best == nil || weight(l) > weight(best)) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.listeners), func(l *turns) bool { return l.Name != best.Name || weight(l) <= strayShare*weight(best) })
}

// Package timed follows the requests that the kernel timed during a run: where the load entered, and where its time went.
package timed

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/analysis/query"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

// Times is a run's timed listeners and calls. The zero value has none.
type Times struct {
	// Entry is where the load entered.
	Entry

	listeners, calls []*turns
	services         map[runseries.Node]*service
	// underLoad stops at the last sample before the load ended. After that, servers
	// go on working for requests that the load has left, which are in no time.
	underLoad *Times
}

// turns are the requests at one listener, or one service's calls to one peer, during the load.
type turns struct {
	runseries.Node
	address string
	// unanswered includes those still in flight at the end.
	answered, unanswered float64
	// background is the part of answered that goes on without the load.
	background float64
	// seconds is the time of the answered ones. For calls it includes setting up, and leaves out the background.
	seconds, unread float64
	withheld        bool
	// callees are the listeners that calls arrive at.
	callees []*turns
}

type service struct {
	listeners, calls []*turns
	// These are seconds, less the background.
	cpu, runQueue float64
}

type subject struct {
	runseries.Node
	address string
}

// Read gathers the times.
func Read(ctx context.Context, run *runseries.Run) (*Times, error) {
	series := catalog.Timed()
	if err := run.Fetch(ctx, append(series.All(), catalog.Blind)...); err != nil {
		return nil, err
	}
	first, last := run.Bracket()
	times := readUntil(run, series, last)
	times.underLoad = readUntil(run, series, max(first, run.End-1))
	return times, nil
}

func readUntil(run *runseries.Run, series catalog.TimedSeries, last int) *Times {
	r := reader{run, last, map[subject]*turns{}, map[subject]*turns{}}
	r.noteWithheld()
	r.readSide(series.Listeners)
	r.readSide(series.Calls)
	r.each(series.Unread, func(t *turns, total, _ float64) { t.unread = total })
	r.each(series.Setup, func(t *turns, total, background float64) { t.seconds += total - background })

	times := &Times{listeners: sorted(r.listeners), calls: sorted(r.calls), services: map[runseries.Node]*service{}}
	for _, l := range times.listeners {
		times.service(l.Node).listeners = append(times.service(l.Node).listeners, l)
	}
	for _, call := range times.calls {
		times.service(call.Node).calls = append(times.service(call.Node).calls, call)
		for _, l := range times.service(run.System.Resolve(call.Host, call.address)).listeners {
			if mayTake(l.address, call.address) {
				call.callees = append(call.callees, l)
			}
		}
	}
	r.eachSeries(series.CPU, func(s query.Series, total, background float64) { times.service(nodeOf(s)).cpu = total - background })
	r.eachSeries(series.RunQueue, func(s query.Series, total, background float64) {
		times.service(nodeOf(s)).runQueue = total - background
	})
	times.Entry = times.findEntry(run.Span.Load().End.Sub(run.Span.Load().Start).Seconds())
	return times
}

func (t *Times) service(node runseries.Node) *service {
	if t.services[node] == nil {
		t.services[node] = &service{}
	}
	return t.services[node]
}

// mayTake says whether a call to a service can arrive at one of its listeners.
func mayTake(listener, peer string) bool {
	if strings.HasPrefix(peer, "unix:") {
		return labelvalue.SameSocket(listener, peer)
	}
	host, port, _ := net.SplitHostPort(listener)
	return listener == peer || (host == "0.0.0.0" || host == "::") && strings.HasSuffix(peer, ":"+port)
}

func sorted(all map[subject]*turns) []*turns {
	return slices.SortedFunc(maps.Values(all), func(a, b *turns) int {
		return cmp.Or(strings.Compare(a.Host, b.Host), strings.Compare(a.Name, b.Name), strings.Compare(a.address, b.address))
	})
}

func nodeOf(s query.Series) runseries.Node {
	return runseries.Node{Host: s.Labels["host"], Name: s.Labels["service"]}
}

type reader struct {
	*runseries.Run
	// last is the step up to which counters are read.
	last             int
	listeners, calls map[subject]*turns
}

func turnsIn(all map[subject]*turns, node runseries.Node, address string) *turns {
	key := subject{node, address}
	if all[key] == nil {
		all[key] = &turns{Node: node, address: address}
	}
	return all[key]
}

func (r reader) turnsOf(s query.Series) *turns {
	if peer := s.Labels["peer"]; peer != "" {
		return turnsIn(r.calls, nodeOf(s), peer)
	}
	return turnsIn(r.listeners, nodeOf(s), s.Labels["listener"])
}

func (r reader) eachSeries(counter string, visit func(s query.Series, total, background float64)) {
	for _, s := range r.Series(counter) {
		rates := r.RatesOf(counter, s)
		visit(s, r.TotalUntil(rates, r.last), r.Background(rates, r.last))
	}
}

func (r reader) each(counter string, visit func(t *turns, total, background float64)) {
	r.eachSeries(counter, func(s query.Series, total, background float64) { visit(r.turnsOf(s), total, background) })
}

func (r reader) readSide(side catalog.TimedSide) {
	r.each(side.Answered, func(t *turns, total, background float64) { t.answered, t.background = total, background })
	r.each(side.Unanswered, func(t *turns, total, _ float64) { t.unanswered = total })
	r.eachSeries(side.Seconds, func(s query.Series, total, background float64) {
		if r.turnsOf(s).seconds = total; s.Labels["peer"] != "" {
			r.turnsOf(s).seconds -= background
		}
	})
	for _, s := range r.Series(side.InFlight) {
		if t := r.turnsOf(s); s.Values[r.last] > 0 {
			t.unanswered += s.Values[r.last]
		}
	}
}

// noteWithheld marks what was in doubt at any time during the load, since its totals then have a hole.
func (r reader) noteWithheld() {
	from, to := r.Bracket()
	for _, s := range r.Series(catalog.Blind) {
		if !slices.ContainsFunc(s.Values[from+1:to+1], runseries.Finite) {
			continue
		}
		host, about := s.Labels["host"], s.Labels["subject"]
		switch s.Labels["reading"] {
		case labelvalue.RequestTimes:
			turnsIn(r.listeners, r.System.Resolve(host, about), about).withheld = true
		case labelvalue.CallTimes:
			name, peer := labelvalue.SplitCall(about)
			turnsIn(r.calls, runseries.Node{Host: host, Name: name}, peer).withheld = true
		}
	}
}

// sum adds up several turns. It is withheld if any is.
func sum(all []*turns) turns {
	var total turns
	for _, t := range all {
		total.answered += t.answered
		total.unanswered += t.unanswered
		total.background += t.background
		total.seconds += t.seconds
		total.unread += t.unread
		total.withheld = total.withheld || t.withheld
	}
	return total
}

func (t *turns) arrived() float64 { return t.answered + t.unanswered }

package timed

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
)

// Place is where a request can be.
type Place string

// The places.
const (
	Unread   Place = "unread"
	CPU      Place = "cpu"
	RunQueue Place = "run_queue"
	// Inside is the rest of a service's time: locks, sleeps, queues and pools of its own, disks.
	Inside Place = "inside"
	// Peer is a call to what is not watched, or not timed.
	Peer Place = "peer"
)

// notableShare of a request's time is worth a note when it is in doubt.
const notableShare = 0.1

// Budget is where the load's mean request spent its time. Its JSON form is a public interface.
type Budget struct {
	// Time has each second in one part, the largest first. It is empty when the kernel did not time the load.
	Time []Part `json:"time,omitempty"`
	// TimeNotes say where the parts are less than exact.
	TimeNotes []string `json:"time_notes,omitempty"`
}

// Part is some of the mean request's time.
type Part struct {
	Service string `json:"service"`
	Host    string `json:"host,omitempty"`
	Place   Place  `json:"place"`
	Peer    string `json:"peer,omitempty"`
	// Calls is how many calls a request makes to the peer, or to the service if the load did not enter there.
	Calls   float64 `json:"calls,omitempty"`
	Seconds float64 `json:"seconds"`
	Share   float64 `json:"share"`
}

type partKey struct {
	runseries.Node
	place Place
	peer  string
}

// portion is some of the mean request's time, and the calls that it was spent in.
type portion struct{ seconds, calls float64 }

func (p portion) times(factor float64) portion { return portion{p.seconds * factor, p.calls * factor} }

type splitter struct {
	*Times
	mean    float64
	parts   map[partKey]float64
	callsTo map[partKey]float64
	notes   []string
	// overfull is the services whose parts exceed their whole.
	overfull []string
	// path is the services that a request is in, outermost first.
	path []runseries.Node
}

// Budget splits the time by Little's law.
func (t *Times) Budget() Budget {
	if len(t.Withheld) > 0 {
		return Budget{TimeNotes: []string{"Requests to " + strings.Join(t.Withheld, ", ") + " could not be timed: " + noTurns + "."}}
	}
	all := t.entered()
	if all.answered == 0 || all.seconds <= 0 {
		return Budget{}
	}
	if part := t.underLoad.entered(); part.seconds > all.seconds/2 && part.answered > 0 {
		return t.underLoad.split().budget(all.seconds / all.answered)
	}
	return t.split().budget(all.seconds / all.answered)
}

func (e Entry) entered() turns { return sum(slices.Concat(e.entryListeners, e.entryCalls)) }

func (t *Times) split() *splitter {
	all := t.entered()
	s := &splitter{Times: t, mean: all.seconds / all.answered, parts: map[partKey]float64{}, callsTo: map[partKey]float64{}}
	for _, l := range t.entryListeners {
		s.splitService([]*turns{l}, portion{l.seconds, l.answered}.times(1/all.answered))
	}
	for _, call := range t.entryCalls {
		s.splitCall(call, portion{call.seconds, call.answered}.times(1/all.answered))
	}
	return s
}

const noTurns = "answers there come out of turn or in parts, as with HTTP/2, gRPC, pipelining, pushes or a slow network"

func (s *splitter) note(text string) {
	if !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

func (s *splitter) splitCall(call *turns, spent portion) {
	// A part too small to show is not followed, which also bounds the work in a web of services.
	const leastShare = 1e-4
	callee := sum(call.callees)
	if callee.withheld || callee.seconds <= 0 || spent.seconds < leastShare*s.mean || slices.Contains(s.path, call.callees[0].Node) {
		key := partKey{call.Node, Peer, call.address}
		s.parts[key] += spent.seconds
		s.callsTo[key] += spent.calls
		return
	}
	if len(s.path) > 0 {
		s.callsTo[partKey{Node: call.callees[0].Node}] += spent.calls
	}
	s.splitService(call.callees, spent)
}

// splitService splits time that was spent at some listeners of one service, as that service's own time divides.
func (s *splitter) splitService(at []*turns, spent portion) {
	here, node := sum(at), at[0].Node
	if here.seconds <= 0 {
		return
	}
	unread := spent.seconds * min(1, here.unread/here.seconds)
	s.parts[partKey{Node: node, place: Unread}] += unread
	own := s.services[node]
	whole := sum(own.listeners)
	served, calls, atPeers, queuedAtItself := whole.seconds-whole.unread, []*turns{}, 0.0, 0.0
	for _, call := range own.calls {
		callee := sum(call.callees)
		switch {
		case call.withheld:
			s.note("The calls of " + node.Name + " to " + call.address + " count as its own time: " + noTurns + ".")
		case callee.seconds > 0 && call.callees[0].Node == node: // the time of a call to itself would count twice
			twice := min(call.seconds, callee.seconds)
			served -= twice * (1 - callee.unread/callee.seconds)
			queuedAtItself += twice * callee.unread / callee.seconds
		case call.seconds > 0:
			calls, atPeers = append(calls, call), atPeers+call.seconds
		}
	}
	rest := spent.seconds - unread
	if served <= 0 {
		s.parts[partKey{Node: node, place: Inside}] += rest
		return
	}

	// Calls are waited for, so they come first. CPU time may be spent beside them or outside any
	// request. A wait for a CPU comes last, since it is often the time that a request lay unread.
	perServed, waiting := rest/served, atPeers+queuedAtItself
	waitingFit := served / max(served, waiting)
	cpu := min(own.cpu, max(0, served-waiting))
	runQueue := min(own.runQueue, max(0, served-waiting-cpu))
	if (waiting+own.cpu-served)*perServed > notableShare*s.mean && !slices.Contains(s.overfull, node.Name) {
		s.overfull = append(s.overfull, node.Name)
	}
	s.parts[partKey{Node: node, place: Unread}] += queuedAtItself * waitingFit * perServed
	s.parts[partKey{Node: node, place: CPU}] += cpu * perServed
	s.parts[partKey{Node: node, place: RunQueue}] += runQueue * perServed
	s.parts[partKey{Node: node, place: Inside}] += max(0, served-waiting-cpu-runQueue) * perServed

	s.path = append(s.path, node)
	for _, call := range calls {
		s.splitCall(call, portion{call.seconds * waitingFit * perServed, spent.calls * (call.answered - call.background) / max(1, whole.answered-whole.background)})
	}
	s.path = s.path[:len(s.path)-1]
}

// budget gives each part its share of the mean.
func (s *splitter) budget(mean float64) Budget {
	if len(s.overfull) > 0 {
		s.note("In " + strings.Join(s.overfull, " and ") + ", calls and CPU time add up to more than the requests took, as with parallel or background work. They are cut to fit.")
	}
	b := Budget{TimeNotes: s.notes}
	for key, seconds := range s.parts {
		// Rounding leaves crumbs.
		if share := seconds / s.mean; share > 1e-9 {
			calls := cmp.Or(s.callsTo[key], s.callsTo[partKey{Node: key.Node}])
			b.Time = append(b.Time, Part{Service: key.Name, Host: key.Host, Place: key.place, Peer: key.peer, Calls: calls, Seconds: share * mean, Share: min(1, share)})
		}
	}
	slices.SortFunc(b.Time, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Host+a.Service+string(a.Place)+a.Peer, b.Host+b.Service+string(b.Place)+b.Peer))
	})
	return b
}

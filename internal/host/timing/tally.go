package timing

import "time"

// Doubt is why a subject's times are withheld.
type Doubt uint8

// The zero Doubt is none.
const (
	// OutOfTurn means that the two ends do not take turns.
	OutOfTurn Doubt = iota + 1
	// UnknownOpening means that short connections begin with a quick turn that may be a login.
	UnknownOpening
)

const (
	// recentTurns is how many turns before the last reading still count.
	recentTurns = 200
	// toleratedShare of the turns may be doubtful.
	toleratedShare = 0.1
	// Fewer signs and first turns than these prove nothing.
	leastSigns, leastFirstTurns = 3, 20
	// A first turn is unlike a request when it is served so many times faster than the rest.
	unlikeFactor = 4
)

// tally follows one entry of the kernel's from reading to reading.
type tally struct {
	place    kernelPlace
	last     kernelTotals
	lastUsed time.Time
	address  string

	recent evidence
	// lost is how many requests on unix sockets left the kernel's running count unseen.
	lost, lastDrift int64
	// Subject is the reading under way.
	Subject
}

// evidence is what tells whether turns are requests.
type evidence struct{ timed, servedTime, outOfTurn, firstTurns, firstTurnTime float64 }

// advance takes what was counted since the last call, less any times that are in doubt.
func (t *tally) advance(totals *kernelTotals, period uint64, outbound bool) {
	if t.last == *totals {
		return
	}
	counts := growth(&t.last, totals, period)
	latest := evidence{servedTime: float64(counts.Answered.Sum) - float64(counts.Unread), outOfTurn: float64(totals.OutOfTurn - t.last.OutOfTurn)}
	for _, level := range counts.ByInFlight {
		latest.timed += float64(level.Count)
	}
	if !outbound { // a caller waits for a login as for any call
		latest.firstTurns, latest.firstTurnTime = float64(totals.FirstTurns-t.last.FirstTurns), float64(totals.FirstTurnTime-t.last.FirstTurnTime)
	}
	t.last = *totals
	t.recent.add(latest)
	if t.Withheld = t.recent.doubt(); t.Withheld != 0 {
		counts = &Counts{Opened: counts.Opened, Setup: counts.Setup}
	}
	t.grow(counts)
}

func (t *tally) grow(counts *Counts) {
	if t.Growth == nil {
		t.Growth = counts
	} else {
		t.Growth.Add(counts)
	}
}

// running is the kernel's count of requests in flight.
func (t *tally) running() int64 { return int64(t.last.Started-t.last.Ended) - t.lost }

// conclude ends a reading.
func (t *tally) conclude(now time.Time) Subject {
	subject := t.Subject
	if t.place.Kind == placeTCP { // every close is seen, so the running count is exact
		subject.InFlight = uint64(max(0, t.running()))
	}
	if subject.Growth != nil || subject.InFlight > 0 {
		t.lastUsed = now
	}
	// The running count and the list are not of one instant, so only what two readings agree on is corrected.
	drift := t.running() - int64(subject.InFlight)
	agreed := max(0, min(drift, t.lastDrift)) + min(0, max(drift, t.lastDrift))
	t.lost, t.lastDrift = t.lost+agreed, drift-agreed
	t.Subject = Subject{Withheld: subject.Withheld}
	return subject
}

func (e *evidence) add(latest evidence) {
	weight := recentTurns / max(recentTurns, e.timed+e.outOfTurn)
	e.timed = weight*e.timed + latest.timed
	e.servedTime = weight*e.servedTime + latest.servedTime
	e.outOfTurn = weight*e.outOfTurn + latest.outOfTurn
	e.firstTurns = weight*e.firstTurns + latest.firstTurns
	e.firstTurnTime = weight*e.firstTurnTime + latest.firstTurnTime
}

func (e *evidence) doubt() Doubt {
	if e.outOfTurn >= leastSigns && e.outOfTurn > toleratedShare*(e.timed+e.outOfTurn) {
		return OutOfTurn
	}
	if e.firstTurns >= leastFirstTurns && e.firstTurns > toleratedShare*e.timed && e.timed > e.firstTurns &&
		unlikeFactor*e.firstTurnTime/e.firstTurns < (e.servedTime-e.firstTurnTime)/(e.timed-e.firstTurns) {
		return UnknownOpening
	}
	return 0
}

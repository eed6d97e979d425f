package timing

import (
	"math"
	"testing"
	"time"
)

// interval is what the kernel counted between two readings. Each timed turn took 10 ms.
type interval struct{ timed, outOfTurn, quickFirsts uint64 }

func (i interval) addTo(totals *kernelTotals) {
	totals.Answered[100] += uint32(i.timed)
	totals.Levels[0].Count += i.timed
	totals.Levels[0].Time += (i.timed-i.quickFirsts)*1e7 + i.quickFirsts*1e5
	totals.OutOfTurn += i.outOfTurn
	totals.FirstTurns += i.quickFirsts
	totals.FirstTurnTime += i.quickFirsts * 1e5
}

func TestDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		intervals []interval
		want      Doubt
		counted   uint64
	}{
		"a stray sign at the start":        {[]interval{{timed: 3, outOfTurn: 1}, {timed: 100}}, 0, 103},
		"a few streams among many":         {[]interval{{timed: 1000, outOfTurn: 50}}, 0, 1000},
		"pushes after a long clean past":   {[]interval{{timed: 1e6}, {timed: 5, outOfTurn: 40}}, OutOfTurn, 1e6},
		"an idle spell proves nothing":     {[]interval{{timed: 5, outOfTurn: 40}, {}, {}}, OutOfTurn, 0},
		"what was in doubt stays left out": {[]interval{{timed: 5, outOfTurn: 40}, {timed: 1000}}, 0, 1000},
		"a login before each request":      {[]interval{{timed: 200, quickFirsts: 100}}, UnknownOpening, 0},
		"a login on kept connections":      {[]interval{{timed: 5000, quickFirsts: 100}}, 0, 5000},
	} {
		var (
			kept    tally
			totals  kernelTotals
			subject Subject
			counted uint64
		)
		for _, i := range c.intervals {
			i.addTo(&totals)
			kept.advance(&totals, 1, false)
			if subject = kept.conclude(time.Now()); subject.Growth != nil {
				counted += subject.Growth.ByInFlight[0].Count
			}
		}
		if subject.Withheld != c.want || counted != c.counted {
			t.Errorf("%s: doubt %v with %d counted", name, subject.Withheld, counted)
		}
	}
}

func TestCellsSurviveTheKernelsWrap(t *testing.T) {
	var before, after kernelTotals
	before.Answered[7], after.Answered[7] = math.MaxUint32-1, 3
	if got := growth(&before, &after, 1).Answered.Cells[7]; got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestOnlyALastingDriftIsCorrected(t *testing.T) {
	kept := tally{place: kernelPlace{Kind: placeFile}}
	for _, reading := range []struct {
		running, listed uint64
		lost            int64
	}{{5, 3, 0}, {3, 3, 0}, {10, 3, 0}, {9, 3, 6}, {9, 3, 6}} {
		kept.advance(&kernelTotals{Started: reading.running}, 1, false)
		kept.InFlight = reading.listed
		if kept.conclude(time.Now()); kept.lost != reading.lost {
			t.Errorf("%+v: %d are lost", reading, kept.lost)
		}
	}
}

func TestTheKernelHasACellForEachOfTheLayout(t *testing.T) {
	if cells := len(Layout().Upper); cells > len(kernelTotals{}.Answered) {
		t.Errorf("the layout has %d cells", cells)
	}
}

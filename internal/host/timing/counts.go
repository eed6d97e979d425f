package timing

// Levels is how many powers of two the number in flight is sorted into.
const Levels = len(kernelTotals{}.Levels)

// Counts are turns that have ended. Times are in nanoseconds.
type Counts struct {
	Answered, Unanswered Histogram
	Unread, Unsent       uint64
	// Opened is the new outbound connections, and Setup the time until they were ready for a call.
	Opened, Setup uint64
	// ByInFlight has, at n, the requests that found up to 2^n in flight, themselves included.
	ByInFlight [Levels]Level
}

// Histogram has a count for each cell of Layout, or no cells while it is empty.
type Histogram struct {
	Cells []uint64
	Sum   uint64
}

// Level is some requests.
type Level struct {
	Count, Time uint64
	// Fastest is 0 when it is not known.
	Fastest uint64
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	c.Answered.add(other.Answered)
	c.Unanswered.add(other.Unanswered)
	c.Unread += other.Unread
	c.Unsent += other.Unsent
	c.Opened += other.Opened
	c.Setup += other.Setup
	for n, added := range other.ByInFlight {
		level := &c.ByInFlight[n]
		level.Count += added.Count
		level.Time += added.Time
		if level.Fastest == 0 || added.Fastest != 0 && added.Fastest < level.Fastest {
			level.Fastest = added.Fastest
		}
	}
}

func (h *Histogram) add(other Histogram) {
	if h.Cells == nil && other.Cells != nil {
		h.Cells = make([]uint64, len(other.Cells))
	}
	for cell, count := range other.Cells {
		h.Cells[cell] += count
	}
	h.Sum += other.Sum
}

// growth is what the kernel counted between two of its totals, the later of which is of the given period.
func growth(before, after *kernelTotals, period uint64) *Counts {
	c := &Counts{
		Answered:   Histogram{Cells: cellGrowth(before.Answered[:], after.Answered[:])},
		Unanswered: Histogram{Cells: cellGrowth(before.Unanswered[:], after.Unanswered[:]), Sum: after.UnansweredTime - before.UnansweredTime},
		Unread:     after.Unread - before.Unread, Unsent: after.Unsent - before.Unsent,
		Opened: after.Opened - before.Opened, Setup: after.Setup - before.Setup,
	}
	for n, level := range after.Levels {
		c.ByInFlight[n] = Level{Count: level.Count - before.Levels[n].Count, Time: level.Time - before.Levels[n].Time}
		if level.FastestIn == period {
			c.ByInFlight[n].Fastest = level.Fastest
		}
		c.Answered.Sum += c.ByInFlight[n].Time
	}
	return c
}

// cellGrowth is right through a wrap of the kernel's 32 bits.
func cellGrowth(before, after []uint32) []uint64 {
	var cells []uint64
	for cell := range after {
		if after[cell] != before[cell] {
			if cells == nil {
				cells = make([]uint64, len(after))
			}
			cells[cell] = uint64(after[cell] - before[cell])
		}
	}
	return cells
}

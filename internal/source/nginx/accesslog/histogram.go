package accesslog

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/pinchpoint/pinchpoint/internal/exporter/histogram"
)

const (
	// Native buckets run from below 1 ms, which is zero, to 2^24 s, half a year.
	firstDoubling, lastDoubling = -10, 24
	// tabulated is the number of milliseconds whose cell needs no search.
	tabulated = 1 << 13
)

// cellLayout is shared by histograms.
type cellLayout struct {
	*histogram.Layout
	cellOf [tabulated]uint16
}

func newLayout() *cellLayout { return layoutWith(histogram.UsualMilliseconds()) }

// newFineLayout has classic buckets at round numbers about a tenth apart. That
// is too many series for a fleet, and what a percentile of one run needs.
func newFineLayout() *cellLayout {
	classic := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for scale := int64(1); scale <= 1000; scale *= 10 {
		for _, step := range []int64{10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 33, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90} {
			classic = append(classic, scale*step)
		}
	}
	return layoutWith(classic)
}

func layoutWith(classic []int64) *cellLayout {
	l := &cellLayout{Layout: histogram.NewLayout(1000, firstDoubling, lastDoubling, classic)}
	for ms := range l.cellOf {
		l.cellOf[ms] = uint16(l.Cell(int64(ms)))
	}
	return l
}

// Histogram counts whole milliseconds, as nginx logs them. An observation is one table look-up
// and two additions, and yields both classic and native buckets. It is not safe for concurrent use.
type Histogram struct {
	layout *cellLayout
	cells  []uint64
	sum    uint64
}

// New returns an empty Histogram.
func (l *cellLayout) New() *Histogram {
	return &Histogram{layout: l, cells: make([]uint64, len(l.Upper))}
}

// Observe counts a time, which must not be negative.
func (h *Histogram) Observe(ms int64) {
	h.sum += uint64(ms)
	if uint64(ms) < tabulated {
		h.cells[h.layout.cellOf[ms]]++
		return
	}
	h.cells[h.layout.Cell(ms)]++
}

// Export returns a copy in seconds, with both kinds of bucket.
func (h *Histogram) Export() *dto.Histogram { return h.layout.Export(h.cells, h.sum) }

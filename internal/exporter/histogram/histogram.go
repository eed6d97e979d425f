// Package histogram makes one set of counts serve as both classic and native buckets.
package histogram

import (
	"math"
	"slices"

	dto "github.com/prometheus/client_model/go"
)

const (
	// schema gives native buckets that grow by 2^(1/8), or 9%.
	schema      = 3
	perDoubling = 1 << schema
	// leastZeroThreshold is client_golang's default.
	leastZeroThreshold = 0x1p-128
)

// UsualMilliseconds are classic buckets that are closest between 10 ms and 2.5 s, where latency targets lie.
func UsualMilliseconds() []int64 {
	return []int64{1, 2, 5, 10, 15, 25, 50, 75, 100, 150, 250, 350, 500, 750, 1000, 1500, 2500, 5000, 10_000, 30_000, 60_000}
}

// Layout cuts time into cells, each inside one classic and one native bucket. It never changes.
type Layout struct {
	// Upper is the upper bound of each cell. The first cell is the zero bucket, and the last takes all that is left.
	Upper []int64

	classic   []int64
	native    []int32 // bucket of each cell
	perSecond float64
}

// NewLayout returns a Layout whose native buckets run from 2^first to 2^last seconds.
// Times are whole units, of which a second has perSecond.
func NewLayout(perSecond float64, first, last int, classic []int64) *Layout {
	var nativeUpper []int64
	for bucket := first * perDoubling; bucket <= last*perDoubling; bucket++ {
		nativeUpper = append(nativeUpper, int64(perSecond*math.Exp2(float64(bucket)/perDoubling)))
	}
	l := &Layout{classic: classic, perSecond: perSecond, Upper: slices.Compact(slices.Sorted(slices.Values(slices.Concat(nativeUpper, classic))))}
	for _, upper := range l.Upper {
		position, _ := slices.BinarySearch(nativeUpper, upper)
		l.native = append(l.native, int32(first*perDoubling+position))
	}
	return l
}

// Refined has the same cells, and a classic bucket for each from one time to another.
func (l *Layout) Refined(from, to int64) *Layout {
	refined := *l
	refined.classic = l.Upper[l.Cell(from) : l.Cell(to)+1]
	return &refined
}

// Cell is where a time is counted.
func (l *Layout) Cell(time int64) int {
	cell, _ := slices.BinarySearch(l.Upper, time)
	return min(cell, len(l.Upper)-1)
}

// Export returns a histogram in seconds, given each cell's count and the sum of the times.
func (l *Layout) Export(cells []uint64, sum uint64) *dto.Histogram {
	out := &dto.Histogram{
		SampleSum:     new(float64(sum) / l.perSecond),
		Schema:        new(int32(schema)),
		ZeroThreshold: new(max(leastZeroThreshold, float64(l.Upper[0])/l.perSecond)),
		ZeroCount:     new(cells[0]),
	}
	l.exportClassic(cells, out)
	l.exportNative(cells, out)
	return out
}

func (l *Layout) exportClassic(cells []uint64, out *dto.Histogram) {
	buckets := make([]struct {
		dto.Bucket
		count uint64
		bound float64
	}, len(l.classic))
	out.Bucket = make([]*dto.Bucket, 0, len(buckets))
	var total uint64
	for cell, count := range cells {
		total += count
		if i := len(out.Bucket); i < len(buckets) && l.Upper[cell] == l.classic[i] {
			b := &buckets[i]
			b.count, b.bound = total, float64(l.classic[i])/l.perSecond
			b.CumulativeCount, b.UpperBound = &b.count, &b.bound
			out.Bucket = append(out.Bucket, &b.Bucket)
		}
	}
	out.SampleCount = &total
}

func (l *Layout) exportNative(cells []uint64, out *dto.Histogram) {
	var span *dto.BucketSpan
	var next int32 // the bucket after the last one written
	var previous int64
	for cell := 1; cell < len(cells); cell++ {
		count, bucket := int64(cells[cell]), l.native[cell]
		if count == 0 {
			continue
		}
		if span != nil && bucket < next { // a classic bound splits this bucket in two cells
			out.PositiveDelta[len(out.PositiveDelta)-1] += count
			previous += count
			continue
		}
		if span == nil || bucket > next {
			span = &dto.BucketSpan{Offset: new(bucket - next), Length: new(uint32(0))}
			out.PositiveSpan = append(out.PositiveSpan, span)
		}
		*span.Length++
		out.PositiveDelta = append(out.PositiveDelta, count-previous)
		previous, next = count, bucket+1
	}
}

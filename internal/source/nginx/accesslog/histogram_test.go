package accesslog

import (
	"maps"
	"math"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"pgregory.net/rapid"

	"github.com/pinchpoint/pinchpoint/internal/exporter/histogram"
)

// nativeCounts undoes the spans and deltas, since one set of buckets has several encodings.
func nativeCounts(h *dto.Histogram) map[int32]int64 {
	counts := map[int32]int64{}
	deltas := h.GetPositiveDelta()
	var bucket int32
	var count int64
	for _, span := range h.GetPositiveSpan() {
		bucket += span.GetOffset()
		for range span.GetLength() {
			if count, deltas = count+deltas[0], deltas[1:]; count != 0 {
				counts[bucket] = count
			}
			bucket++
		}
	}
	return counts
}

func compareWithClientGolang(t rapid.TB, layout *cellLayout, times []int64) {
	opts := prometheus.HistogramOpts{Name: "h", NativeHistogramBucketFactor: 1.1}
	for _, ms := range histogram.UsualMilliseconds() {
		opts.Buckets = append(opts.Buckets, float64(ms)/1000)
	}
	reference, ours := prometheus.NewHistogram(opts), layout.New()
	for _, ms := range times {
		reference.Observe(float64(ms) / 1000)
		ours.Observe(ms)
	}
	var written dto.Metric
	if err := reference.Write(&written); err != nil {
		t.Fatal(err)
	}
	got, want := ours.Export(), written.GetHistogram()
	same := got.GetSampleCount() == want.GetSampleCount() && got.GetZeroCount() == want.GetZeroCount() &&
		got.GetSchema() == want.GetSchema() && got.GetZeroThreshold() == want.GetZeroThreshold() &&
		math.Abs(got.GetSampleSum()-want.GetSampleSum()) <= 1e-9*want.GetSampleSum() &&
		maps.Equal(nativeCounts(got), nativeCounts(want)) && len(got.GetBucket()) == len(want.GetBucket())
	for i, bucket := range got.GetBucket() {
		same = same && bucket.GetUpperBound() == want.GetBucket()[i].GetUpperBound() && bucket.GetCumulativeCount() == want.GetBucket()[i].GetCumulativeCount()
	}
	if !same {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func TestAgreesWithClientGolang(t *testing.T) {
	layout := newLayout()
	rapid.Check(t, func(t *rapid.T) {
		compareWithClientGolang(t, layout, rapid.SliceOf(rapid.Int64Range(0, 1000<<24)).Draw(t, "times"))
	})
}

func TestEveryBoundaryAgreesWithClientGolang(t *testing.T) {
	layout := newLayout()
	var times []int64
	for ms := range int64(70_000) {
		times = append(times, ms)
	}
	for _, upper := range layout.Upper[:len(layout.Upper)-1] {
		times = append(times, upper, upper+1)
	}
	compareWithClientGolang(t, layout, times)
}

func TestAbsurdTimeIsStillCounted(t *testing.T) {
	h := newLayout().New()
	h.Observe(math.MaxInt64)
	if got := h.Export(); got.GetSampleCount() != 1 || nativeCounts(got)[8*lastDoubling] != 1 {
		t.Errorf("got %v", got)
	}
}

//go:build integration

package timing

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// sample is what a client measured of one request.
type sample struct {
	// setup is the connecting, handshake and login before it, and request the time from its sending to its answer.
	setup, request time.Duration
}

// bracket holds the requests' times twice, in order of size. The true ones are between the two.
type bracket struct{ least, most []time.Duration }

// asMeasured takes the client at its word.
func asMeasured(measured []sample) bracket {
	times := sortedTimes(measured, func(s sample) time.Duration { return s.request })
	return bracket{times, times}
}

// withSetup is for a listener, which adds the part of the set-up that waited unread. No client can tell that part.
func (b bracket) withSetup(measured []sample) bracket {
	return bracket{b.least, sortedTimes(measured, func(s sample) time.Duration { return s.setup + s.request })}
}

func sortedTimes(measured []sample, of func(sample) time.Duration) (times []time.Duration) {
	for _, s := range measured {
		times = append(times, of(s))
	}
	slices.Sort(times)
	return times
}

func secondsAt(q float64, sorted []time.Duration) float64 {
	return sorted[rank(q, len(sorted))-1].Seconds()
}

// agrees returns an error unless a histogram's count is within 1% of the client's, and its p50 and p99 within 10%.
func (r reading) agrees(b bracket, name string, labels ...string) error {
	h, count := r.histogram(name, labels...), float64(len(b.most))
	var problems []error
	if got := float64(h.GetSampleCount()); math.Abs(got-count) > count/100 {
		problems = append(problems, fmt.Errorf("%s%v counts %v, and the client %v", name, labels, got, count))
	}
	for _, q := range []float64{0.5, 0.99} {
		if got, least, most := quantile(h, q), secondsAt(q, b.least), secondsAt(q, b.most); got < 0.9*least || got > 1.1*most {
			problems = append(problems, fmt.Errorf("%s%v has %.3f at quantile %v, and the client %.3f to %.3f", name, labels, got, q, least, most))
		}
	}
	return errors.Join(problems...)
}

// deviation says how far a histogram is from the client's times without their set-up.
func (r reading) deviation(measured []sample, name string, labels ...string) string {
	h := r.histogram(name, labels...)
	off := func(q float64) float64 { return 100*quantile(h, q)/secondsAt(q, asMeasured(measured).most) - 100 }
	return fmt.Sprintf("count %+.1f%%, p50 %+.1f%%, p99 %+.1f%%", float64(100*h.GetSampleCount())/float64(len(measured))-100, off(0.5), off(0.99))
}

// rank is the place of a quantile among n sorted samples, from 1.
func rank(q float64, n int) int { return int(math.Ceil(q * float64(n))) }

// quantile reads the native buckets, and takes the samples in one as evenly spread. Without any it is 0.
func quantile(h *dto.Histogram, q float64) float64 {
	remaining := int64(rank(q, int(h.GetSampleCount()))) - int64(h.GetZeroCount())
	var index int32
	var count int64
	deltas := h.GetPositiveDelta()
	for _, span := range h.GetPositiveSpan() {
		index += span.GetOffset()
		for range span.GetLength() {
			count, deltas = count+deltas[0], deltas[1:]
			if remaining > 0 && remaining <= count {
				place := float64(index-1) + (float64(remaining)-0.5)/float64(count)
				return math.Exp2(place / math.Exp2(float64(h.GetSchema())))
			}
			remaining -= count
			index++
		}
	}
	return 0
}

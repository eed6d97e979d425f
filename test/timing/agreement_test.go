//go:build integration

package timing

import (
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

func withoutSetup(measured []sample) (bare []sample) {
	for _, s := range measured {
		bare = append(bare, sample{request: s.request})
	}
	return bare
}

// clientQuantile is in seconds, and includes the set-up.
func clientQuantile(measured []sample, q float64) float64 {
	var times []float64
	for _, s := range measured {
		times = append(times, (s.setup + s.request).Seconds())
	}
	slices.Sort(times)
	return times[rank(q, len(times))-1]
}

// agrees returns an error unless a histogram's count is within 1% of the client's, and its p50 and p99 within 10%.
// A listener adds the part of the set-up that waited unread. No client can measure that, so it may be none or all.
func (r reading) agrees(measured []sample, name string, labels ...string) error {
	h := r.histogram(name, labels...)
	good := math.Abs(float64(h.GetSampleCount())-float64(len(measured))) <= float64(len(measured))/100
	for _, q := range []float64{0.5, 0.99} {
		got := quantile(h, q)
		good = good && got >= 0.9*clientQuantile(withoutSetup(measured), q) && got <= 1.1*clientQuantile(measured, q)
	}
	if !good {
		return fmt.Errorf("%s%v is off the client's %d requests by: %s", name, labels, len(measured), r.deviation(measured, name, labels...))
	}
	return nil
}

// deviation says how far a histogram is from the client's times without their set-up.
func (r reading) deviation(measured []sample, name string, labels ...string) string {
	h := r.histogram(name, labels...)
	off := func(q float64) float64 { return 100*quantile(h, q)/clientQuantile(withoutSetup(measured), q) - 100 }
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

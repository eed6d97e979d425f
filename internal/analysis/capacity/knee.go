package capacity

import (
	"cmp"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const (
	// plateauShare of the best throughput is where it has stopped rising.
	plateauShare = 0.9
	// pastKnee is how far concurrency and latency must go on rising for that to be a knee.
	pastKnee = 1.4
)

// Point is the system at one level of load.
type Point struct {
	// Concurrency is the mean number of requests in flight.
	Concurrency        float64 `json:"concurrency"`
	RequestsPerSecond  float64 `json:"requests_per_second"`
	MeanLatencySeconds float64 `json:"mean_latency_seconds"`
}

// curveOf orders the run by concurrency. A steady run has no curve.
func curveOf(run *runseries.Run, steps *traffic.Steps) []Point {
	rates := meanOfRates(steps.Requests, run.WindowSteps())
	inFlight := meanOfRates(steps.InFlight, run.WindowSteps())
	var curve []Point
	for _, step := range run.SettledSteps() {
		if rates[step] > 0 && inFlight[step] > 0 {
			curve = append(curve, Point{inFlight[step], rates[step], inFlight[step] / rates[step]})
		}
	}
	slices.SortFunc(curve, func(a, b Point) int { return cmp.Compare(a.Concurrency, b.Concurrency) })
	if len(curve) < minRampSteps || curve[len(curve)-1].Concurrency < pastKnee*curve[0].Concurrency {
		return nil
	}
	return curve
}

// kneeOf finds where throughput stops rising and latency starts.
func kneeOf(curve []Point) *Point {
	if len(curve) == 0 {
		return nil
	}
	best := slices.MaxFunc(curve, func(a, b Point) int { return cmp.Compare(a.RequestsPerSecond, b.RequestsPerSecond) })
	i := slices.IndexFunc(curve, func(p Point) bool { return p.RequestsPerSecond >= plateauShare*best.RequestsPerSecond })
	// A run that began on the plateau never saw the knee, and one odd point does not make a plateau.
	if i == 0 || len(curve)-i < catalog.SamplesPerWindow {
		return nil
	}
	knee, far := curve[i], curve[len(curve)-2]
	if far.Concurrency < pastKnee*knee.Concurrency || far.MeanLatencySeconds < pastKnee*knee.MeanLatencySeconds {
		return nil
	}
	return &knee
}

package compare

import (
	"math"

	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
)

// samplesPerSpell is how long a machine's good and bad spells are taken to last.
// Samples within one are not independent, so only more spells narrow the noise.
const samplesPerSpell = 8

// Measured is a mean, and how far a repeat of the run may be from it.
type Measured struct {
	Value float64 `json:"value"`
	Noise float64 `json:"noise"`
}

// measure is nil without samples. Each sample is itself a mean over smoothing steps.
func measure(samples []float64, smoothing int) *Measured {
	if len(samples) == 0 {
		return nil
	}
	return &Measured{Value: runseries.Mean(samples), Noise: noiseOf(samples, smoothing)}
}

func noiseOf(samples []float64, smoothing int) float64 {
	mean := runseries.Mean(samples)
	squares := 0.0
	for _, sample := range samples {
		squares += (sample - mean) * (sample - mean)
	}
	variance := squares / float64(max(1, len(samples)-1)) * float64(smoothing)
	return math.Sqrt(variance / max(1, float64(len(samples))/samplesPerSpell))
}

// tolerance is the least change that counts, however quiet the runs were: a share, and an amount.
type tolerance struct{ share, amount float64 }

func throughputTolerance() tolerance { return tolerance{share: 0.05} }

// timeTolerance allows for nginx's whole milliseconds.
func timeTolerance() tolerance { return tolerance{share: 0.15, amount: 0.001} }

// noise is the largest difference between a and b that means nothing.
func (t tolerance) noise(a, b Measured) float64 {
	return max(2*math.Hypot(a.Noise, b.Noise), t.share*min(a.Value, b.Value), t.amount)
}

// direction is 1 if b is above a by more than the noise, -1 if below, and else 0.
func (t tolerance) direction(a, b Measured) int {
	if difference := b.Value - a.Value; math.Abs(difference) > t.noise(a, b) {
		return int(math.Copysign(1, difference))
	}
	return 0
}

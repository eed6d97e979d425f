package catalog

import (
	"fmt"
	"math"
	"strconv"
)

// Unit is what a number measures.
type Unit string

// The units.
const (
	Count     Unit = "count"
	Average   Unit = "average"
	Seconds   Unit = "seconds"
	Ratio     Unit = "ratio"
	PerSecond Unit = "per_second"
	Cores     Unit = "cores"
	Bytes     Unit = "bytes"
)

// Format writes a value for people, to about the precision that it has.
func (u Unit) Format(value float64) string {
	switch u {
	case Seconds:
		switch size := math.Abs(value); {
		case size > 0 && size < 1e-4:
			return rounded(value*1e6) + " µs"
		case size < 0.9995:
			return rounded(value*1e3) + " ms"
		case size < 10:
			return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64) + " s"
		}
		return rounded(value) + " s"
	case Ratio:
		return fmt.Sprintf("%.0f%%", value*100)
	case PerSecond:
		return rounded(value) + "/s"
	case Average:
		return rounded(value)
	case Cores:
		return fmt.Sprintf("%.2f cores", value)
	case Bytes:
		if value >= 1<<30 {
			return rounded(value/(1<<30)) + " GiB"
		}
		return rounded(value/(1<<20)) + " MiB"
	default:
		return fmt.Sprintf("%.0f", value)
	}
}

func rounded(value float64) string {
	scale := 1.0
	switch size := math.Abs(value); {
	case size < 1:
		scale = 100
	case size < 10:
		scale = 10
	}
	return strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64)
}

// template is how a Prometheus annotation writes the alert's value.
func (u Unit) template() string {
	switch u {
	case Seconds:
		return "{{ $value | humanizeDuration }}"
	case Ratio:
		return "{{ $value | humanizePercentage }}"
	case PerSecond:
		return `{{ printf "%.2f" $value }}/s`
	case Cores:
		return `{{ printf "%.2f" $value }} cores`
	case Average:
		return `{{ printf "%.1f" $value }}`
	default:
		return `{{ printf "%.0f" $value }}`
	}
}

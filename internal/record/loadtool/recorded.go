package loadtool

import (
	"maps"
	"slices"
	"strconv"

	dto "github.com/prometheus/client_model/go"
)

// Metric holds a Summary in a recording, with one series for each figure.
const Metric = "pinchpoint_load_summary"

// The labels of Metric.
const (
	ToolLabel   = "tool"
	FigureLabel = "figure"
)

func (s *Summary) always() map[string]*float64 {
	return map[string]*float64{"requests": &s.Requests, "requests_per_second": &s.PerSecond, "maybe_failed": &s.MaybeFailed, "untimed": &s.Untimed}
}

func (s *Summary) ifKnown() map[string]**float64 {
	return map[string]**float64{"failed": &s.Failed, "mean_seconds": &s.MeanSeconds}
}

func quantileFigure(q float64) string { return "p" + strconv.Itoa(int(q*100+0.5)) + "_seconds" }

// Family is the Summary as it is recorded.
func (s *Summary) Family() *dto.MetricFamily {
	figures := s.always()
	for name, value := range s.ifKnown() {
		if *value != nil {
			figures[name] = *value
		}
	}
	for q, seconds := range s.Quantiles {
		figures[quantileFigure(q)] = &seconds
	}
	family := &dto.MetricFamily{Name: new(Metric), Type: dto.MetricType_GAUGE.Enum()}
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		family.Metric = append(family.Metric, &dto.Metric{
			Label: []*dto.LabelPair{{Name: new(FigureLabel), Value: &name}, {Name: new(ToolLabel), Value: &s.Tool}},
			Gauge: &dto.Gauge{Value: figures[name]},
		})
	}
	return family
}

// Recorded undoes Family. It is false for figures that no run can have.
func Recorded(tool string, figures map[string]float64) (Summary, bool) {
	s := Summary{Tool: tool}
	for name, field := range s.always() {
		*field = figures[name]
	}
	for name, field := range s.ifKnown() {
		if value, ok := figures[name]; ok && isAmount(value) {
			*field = &value
		}
	}
	for _, percent := range []string{"50", "95", "99"} {
		s.setLatency(percent, figures["p"+percent+"_seconds"], 0)
	}
	return s, s.addsUp()
}

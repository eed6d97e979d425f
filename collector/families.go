package collector

import (
	"maps"
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// families sorts the sinks' samples into metric families and merges those with
// equal labels. A client_golang registry would fail the scrape on them instead.
func families(sinks []*Sink) []*dto.MetricFamily {
	byName := map[string][]*sample{}
	for _, sink := range sinks {
		for i := range sink.samples {
			s := &sink.samples[i]
			byName[s.metric.Name] = append(byName[s.metric.Name], s)
		}
	}
	out := make([]*dto.MetricFamily, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		out = append(out, family(byName[name]))
	}
	return out
}

func family(samples []*sample) *dto.MetricFamily {
	slices.SortFunc(samples, func(a, b *sample) int { return slices.Compare(a.labels, b.labels) })
	m := samples[0].metric
	out := &dto.MetricFamily{Name: &m.Name, Help: &m.Help, Type: &m.Type, Metric: make([]*dto.Metric, 0, len(samples))}

	// One allocation of each kind for the family, rather than several a series.
	series := make([]dto.Metric, len(samples))
	values := make([]float64, len(samples))
	pairs := make([]dto.LabelPair, len(samples)*len(m.Labels))
	pairRefs := make([]*dto.LabelPair, 0, len(pairs))

	for i, s := range samples {
		n := len(out.Metric)
		if i > 0 && slices.Equal(s.labels, samples[i-1].labels) {
			values[n-1] = m.merge(values[n-1], s.value)
			continue
		}
		first := len(pairRefs)
		for _, l := range m.labelOrder {
			if s.labels[l] != "" {
				pair := &pairs[len(pairRefs)]
				pair.Name, pair.Value = &m.Labels[l], &s.labels[l]
				pairRefs = append(pairRefs, pair)
			}
		}
		series[n].Label = slices.Clip(pairRefs[first:])
		values[n] = s.value
		switch m.Type {
		case dto.MetricType_COUNTER:
			series[n].Counter = &dto.Counter{Value: &values[n]}
		case dto.MetricType_HISTOGRAM:
			series[n].Histogram = s.histogram
		default:
			series[n].Gauge = &dto.Gauge{Value: &values[n]}
		}
		out.Metric = append(out.Metric, &series[n])
	}
	return out
}

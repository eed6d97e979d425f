package collector

import (
	"fmt"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// maxLabelBytes is the longest label value; longer ones are cut.
const maxLabelBytes = 256

// Sink receives one reading of one Collector.
type Sink struct {
	samples []sample
	labels  []string // backing store of the samples' label values
	gaps    []Gap
	found   []string
	explain bool
}

type sample struct {
	metric    *Metric
	labels    []string
	value     float64
	histogram *dto.Histogram
}

// Gap is something that could not be read. It is flagged by a metric, logged
// once, and listed by `check`.
type Gap struct {
	// Reading is a short fixed name for what is missing, such as "thread_waits".
	Reading string
	// Subject is the service, log or server that it is missing for, if any.
	Subject string
	// Cause and Fix are for people. They never hold a secret or a raw log line.
	Cause, Fix string
	// Named is set when the user asked for the subject, so that the gap fails `check`.
	Named bool
}

// Add emits a gauge or a counter. An empty label value leaves that label out.
func (s *Sink) Add(m *Metric, value float64, labels ...string) {
	s.samples = append(s.samples, sample{metric: m, labels: s.keep(m, labels), value: value})
}

// AddHistogram emits h, which must not be changed afterwards. Histograms are
// not merged: the Collector keeps their labels distinct.
func (s *Sink) AddHistogram(m *Metric, h *dto.Histogram, labels ...string) {
	s.samples = append(s.samples, sample{metric: m, labels: s.keep(m, labels), histogram: h})
}

// Missing reports something that could not be read.
func (s *Sink) Missing(gap Gap) { s.gaps = append(s.gaps, gap) }

// Explaining reports whether this reading is for `check`, which may do extra work.
func (s *Sink) Explaining() bool { return s.explain }

// Found tells `check` of something that is being watched.
func (s *Sink) Found(description string) {
	if s.explain {
		s.found = append(s.found, description)
	}
}

func (s *Sink) keep(m *Metric, values []string) []string {
	if len(values) != len(m.Labels) {
		panic(fmt.Sprintf("%s takes %d labels, got %d", m.Name, len(m.Labels), len(values)))
	}
	start := len(s.labels)
	for _, value := range values {
		s.labels = append(s.labels, LabelValue(value))
	}
	return s.labels[start:len(s.labels):len(s.labels)]
}

// LabelValue returns text as it will appear in a label: bounded and valid UTF-8.
func LabelValue(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "\uFFFD")
}

func boolValue(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

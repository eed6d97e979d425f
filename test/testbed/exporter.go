package testbed

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Exporter is a running `pinchpoint serve`.
type Exporter struct {
	*Process
	Address string
}

// StartExporter runs the exporter on a free port and waits for it.
func StartExporter(t testing.TB, flags ...string) *Exporter {
	t.Helper()
	return StartExporterBehind(t, nil, flags...)
}

// StartExporterBehind runs the exporter through a wrapper, such as setpriv.
func StartExporterBehind(t testing.TB, wrapper []string, flags ...string) *Exporter {
	t.Helper()
	address := FreeAddress(t)
	argv := slices.Concat(wrapper, []string{Binary(), "--web.listen-address=" + address}, flags)
	e := &Exporter{Process: Start(t, argv...), Address: address}
	AwaitListener(t, address)
	return e
}

// Scrape is one answer of /metrics.
type Scrape struct {
	Text    string
	Samples model.Vector
}

// Scrape fetches and parses /metrics.
func (e *Exporter) Scrape(t testing.TB) Scrape {
	t.Helper()
	return ParseScrape(t, Get(t, "http://"+e.Address+"/metrics"))
}

// Get returns the body of a 200 response.
func Get(t testing.TB, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v\n%s", url, response.Status, err, body)
	}
	return string(body)
}

// ParseScrape parses the text exposition format.
func ParseScrape(t testing.TB, text string) Scrape {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	scrape := Scrape{Text: text}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			t.Fatal(err)
		}
		scrape.Samples = append(scrape.Samples, samples...)
	}
	return scrape
}

// Select returns the samples of a metric that have every "label=value" given.
func (s Scrape) Select(name string, labels ...string) model.Vector {
	var selected model.Vector
	for _, sample := range s.Samples {
		differs := func(pair string) bool {
			label, value, _ := strings.Cut(pair, "=")
			return string(sample.Metric[model.LabelName(label)]) != value
		}
		if string(sample.Metric[model.MetricNameLabel]) == name && !slices.ContainsFunc(labels, differs) {
			selected = append(selected, sample)
		}
	}
	return selected
}

// Sum adds up what Select returns.
func (s Scrape) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range s.Select(name, labels...) {
		sum += float64(sample.Value)
	}
	return sum
}

// Equals returns an error unless some samples match and add up to want.
func (s Scrape) Equals(want float64, name string, labels ...string) error {
	if len(s.Select(name, labels...)) == 0 {
		return fmt.Errorf("no %s%v, want %v; there is:\n%v", name, labels, want, s.Select(name))
	}
	if got := s.Sum(name, labels...); got != want {
		return fmt.Errorf("%s%v = %v, want %v", name, labels, got, want)
	}
	return nil
}

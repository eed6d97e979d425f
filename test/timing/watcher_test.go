//go:build integration

package timing

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// watcher is an exporter that subtests share.
type watcher struct {
	*testbed.Exporter
	// Scrapes that overlap share a reading, which may be older than one of them.
	scraping sync.Mutex
}

func startWatcher(t *testing.T, flags ...string) *watcher {
	t.Helper()
	return &watcher{Exporter: testbed.StartExporter(t, append(flags, "--collector.timeout=40s")...)}
}

// scrape uses the protobuf format, which alone has the native buckets.
func (w *watcher) scrape(t *testing.T) reading {
	t.Helper()
	w.scraping.Lock()
	defer w.scraping.Unlock()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+w.Address+"/metrics", nil)
	must(t, err)
	request.Header.Set("Accept", string(expfmt.NewFormat(expfmt.TypeProtoDelim)))
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()

	r := reading{families: map[string]*dto.MetricFamily{}}
	decoder := expfmt.NewDecoder(response.Body, expfmt.ResponseFormat(response.Header))
	for {
		family := new(dto.MetricFamily)
		err := decoder.Decode(family)
		if errors.Is(err, io.EOF) {
			return r
		}
		must(t, err)
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		must(t, err)
		r.families[family.GetName()], r.Samples = family, append(r.Samples, samples...)
	}
}

// expect fails the test unless a scrape soon passes the check, and returns the last scrape.
// It pauses first, so that a goodbye that is wrongly counted has arrived.
func (w *watcher) expect(t *testing.T, check func(reading) error) reading {
	t.Helper()
	for try := 1; ; try++ {
		time.Sleep(time.Duration(try) * 100 * time.Millisecond)
		r := w.scrape(t)
		err := check(r)
		if err == nil {
			return r
		}
		if try == 8 {
			t.Errorf("%v\nunreadable: %v", err, r.Select(unreadable, "collector=requests"))
			return r
		}
	}
}

//go:build bench

package bench

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	warmUpScrapes   = 4
	measuredScrapes = 15
	// scraperIP is a second address of the loopback device. Pinchpoint takes a scraper
	// there for a remote one, and so compresses its answers as the peers do.
	scraperIP = "192.0.2.1"
)

// exporter is a running exporter, ours or a peer.
type exporter struct {
	name, address string
	process       *testbed.Process
	client        *http.Client
	// verify returns an error for a wrong answer.
	verify func(testbed.Scrape) error
	// serverPID, if set, is a server whose work is charged to the exporter.
	serverPID int
}

func newExporter(name, address string, process *testbed.Process, verify func(testbed.Scrape) error) *exporter {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(scraperIP)}}
	client := &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}
	return &exporter{name: name, address: address, process: process, client: client, verify: verify}
}

// startPinchpoint also takes a failed collector for a wrong answer, since failing is cheap.
func startPinchpoint(t *testing.T, verify func(testbed.Scrape) error, flags ...string) *exporter {
	t.Helper()
	started := testbed.StartExporter(t, flags...)
	return newExporter("Pinchpoint", started.Address, started.Process, func(s testbed.Scrape) error {
		for _, success := range s.Select("pinchpoint_scrape_collector_success") {
			if success.Value != 1 {
				return fmt.Errorf("a collector failed: %v", success)
			}
		}
		return verify(s)
	})
}

// peerAddress is free, since each test has a network of its own.
const peerHost, peerPort, peerAddress = "127.0.0.1", "9999", peerHost + ":" + peerPort

func startPeer(t *testing.T, name string, verify func(testbed.Scrape) error, argv ...string) *exporter {
	t.Helper()
	process := testbed.Start(t, argv...)
	testbed.AwaitListener(t, peerAddress)
	return newExporter(name, peerAddress, process, verify)
}

// scrape sends Prometheus's headers. The transport adds gzip.
func (e *exporter) scrape(t *testing.T) testbed.Scrape {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+e.address+"/metrics", nil)
	must(t, err)
	request.Header.Set("Accept", "application/openmetrics-text;version=1.0.0,application/openmetrics-text;version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5,*/*;q=0.1")
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "10")
	response, err := e.client.Do(request)
	must(t, err)
	body, err := io.ReadAll(response.Body)
	must(t, err, response.Body.Close())
	if response.StatusCode != http.StatusOK || !response.Uncompressed {
		t.Fatalf("%s answered %s, compressed: %v", e.name, response.Status, response.Uncompressed)
	}
	return testbed.ParseScrape(t, string(body))
}

// await scrapes once a second until the answer is right.
func (e *exporter) await(t *testing.T) {
	t.Helper()
	const patience = 60
	var err error
	for range patience {
		if err = e.verify(e.scrape(t)); err == nil {
			return
		}
		time.Sleep(time.Second)
	}
	t.Fatalf("%s: %v", e.name, err)
}

func (e *exporter) cpu(t *testing.T) time.Duration {
	t.Helper()
	used, err := cpuTime(e.process.PID)
	must(t, err)
	if e.serverPID != 0 {
		used += familyCPU(t, e.serverPID)
	}
	return used
}

// costPerScrape scrapes the exporters in turn, once a second, and verifies each answer.
// What an exporter does between scrapes is part of the cost.
func costPerScrape(t *testing.T, exporters ...*exporter) []cost {
	t.Helper()
	rounds := func(count int) {
		for range count {
			for _, e := range exporters {
				turn := time.After(time.Second / time.Duration(len(exporters)))
				if err := e.verify(e.scrape(t)); err != nil {
					t.Fatalf("%s: %v", e.name, err)
				}
				<-turn
			}
		}
	}
	for _, e := range exporters {
		e.await(t)
	}
	rounds(warmUpScrapes)
	profile(t, exporters[0].process.PID)
	costs := make([]cost, len(exporters))
	for i, e := range exporters {
		costs[i].cpu = e.cpu(t)
	}
	rounds(measuredScrapes)
	for i, e := range exporters {
		costs[i] = cost{(e.cpu(t) - costs[i].cpu) / measuredScrapes, peakMemory(t, e.process.PID)}
	}
	return costs
}

// expectation is a sum that a scrape must have.
type expectation struct {
	sum    int
	metric string
	labels []string
}

func want(sum int, metric string, labels ...string) expectation {
	return expectation{sum, metric, labels}
}

func exactly(expectations ...expectation) func(testbed.Scrape) error {
	return func(s testbed.Scrape) (err error) {
		for _, e := range expectations {
			err = errors.Join(err, s.Equals(float64(e.sum), e.metric, e.labels...))
		}
		return err
	}
}

// atLeast suits sums that the exporters themselves, or churn, add to.
func atLeast(expectations ...expectation) func(testbed.Scrape) error {
	return func(s testbed.Scrape) error {
		for _, e := range expectations {
			if got := s.Sum(e.metric, e.labels...); got < float64(e.sum) {
				return fmt.Errorf("%s%v = %v, want at least %d", e.metric, e.labels, got, e.sum)
			}
		}
		return nil
	}
}

//go:build soak

package soak

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	scraperCount = 20
	// answerTime is the default --collector.timeout, and two seconds for a busy machine.
	answerTime = 5 * time.Second
)

// scrapers check every answer that any of them gets.
type scrapers struct {
	mu sync.Mutex
	// floor has each counter's highest value in the scrapes that have ended. It is replaced, never changed.
	floor    map[string]float64
	fallen   map[string]bool
	answered int
	slowest  time.Duration
}

// startScrapers returns once each scraper has its connection, which it keeps, as Prometheus does.
func startScrapers(t *testing.T, e *exporter) {
	s := &scrapers{floor: map[string]float64{}, fallen: map[string]bool{}}
	t.Cleanup(func() { t.Logf("%d scrapes of %d counters; the slowest took %v", s.answered, len(s.floor), s.slowest) })
	var connecting sync.WaitGroup
	for i := range scraperCount {
		client := &http.Client{Transport: &http.Transport{}}
		connecting.Add(1)
		connected := sync.OnceFunc(connecting.Done)
		// These intervals make scrapes come both alone and in crowds.
		repeat(t, 2*time.Second+time.Duration(i%5)*700*time.Millisecond, func() {
			defer connected()
			e.inUse.RLock()
			defer e.inUse.RUnlock()
			if !e.stopped {
				s.scrape(t, client, e.url("/metrics"))
			}
		})
	}
	connecting.Wait()
}

// scrape holds an answer only against those that ended before it began. Of two
// that overlap, the one that ends last may have the older reading.
func (s *scrapers) scrape(t *testing.T, client *http.Client, url string) {
	s.mu.Lock()
	floor := s.floor
	s.mu.Unlock()

	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	text, err := fetch(ctx, client, url, http.StatusOK)
	took := time.Since(began)
	if err != nil {
		t.Errorf("%s: a scrape failed after %v: %v", began.Format(time.TimeOnly), took, err)
		return
	}
	checkClean(t, "a scrape", text)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered, s.slowest, s.floor = s.answered+1, max(s.slowest, took), maps.Clone(s.floor)
	for series, value := range counters(t, text) {
		if value < floor[series] && !s.fallen[series] {
			s.fallen[series] = true
			t.Errorf("%s: %s fell from %v to %v", began.Format(time.TimeOnly), series, floor[series], value)
		}
		s.floor[series] = max(s.floor[series], value)
	}
}

// counters returns the series of the counters and histograms, by their text.
func counters(t *testing.T, text string) map[string]float64 {
	values, rises := map[string]float64{}, false
	for line := range strings.Lines(text) {
		cut := strings.LastIndexByte(line, ' ')
		series, last := line[:max(cut, 0)], strings.TrimSpace(line[cut+1:])
		switch {
		case strings.HasPrefix(line, "# TYPE "):
			rises = last == "counter" || last == "histogram"
		case rises && line[0] != '#':
			value, err := strconv.ParseFloat(last, 64)
			if _, repeated := values[series]; err != nil || repeated || !(value >= 0) {
				t.Errorf("a bad or repeated counter: %s", line)
			}
			values[series] = value
		}
	}
	return values
}

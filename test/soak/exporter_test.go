//go:build soak

package soak

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// exporter is the one process that must outlast the soak.
type exporter struct {
	*testbed.Exporter
	// healthy is a scrape from before the first fault.
	healthy testbed.Scrape

	// inUse is held for reading by each scrape, so that holding it gives quiet.
	inUse   sync.RWMutex
	stopped bool
}

func startExporter(t *testing.T, flags []string) *exporter {
	build, err := buildinfo.ReadFile(testbed.Binary())
	if err != nil || !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("%s must be built with -race (%v)", testbed.Binary(), err)
	}
	e := &exporter{Exporter: testbed.StartExporter(t, append([]string{"--web.enable-pprof"}, flags...)...)}
	t.Cleanup(func() { checkClean(t, "the exporter's log", e.Output()) })
	return e
}

func (e *exporter) url(path string) string { return "http://" + e.Address + path }

// learnHealth waits until every server shows its load, and takes that as the state to return to.
func (e *exporter) learnHealth(t *testing.T) {
	testbed.Eventually(t, func() error {
		e.healthy = e.Scrape(t)
		var errs []error
		for _, series := range [][]string{
			{"pinchpoint_nginx_upstream_response_duration_seconds_count"}, {"pinchpoint_postgres_statement_calls_total"},
			{"pinchpoint_pgbouncer_queries_total"}, {"pinchpoint_mongodb_operations_total", "operation=read"}, {"pinchpoint_pool_slots_limit", "kind=phpfpm"},
		} {
			if e.healthy.Sum(series[0], series[1:]...) == 0 {
				errs = append(errs, fmt.Errorf("no %v", series))
			}
		}
		if services := e.healthy.Select("pinchpoint_service_processes"); len(services) != 7 {
			errs = append(errs, fmt.Errorf("want the six servers and this test, their client; got:\n%v", services))
		}
		return errors.Join(append(errs, e.health(t))...)
	})
}

// health returns nil when all that could be read before the faults is read again.
func (e *exporter) health(t *testing.T) error {
	time.Sleep(200 * time.Millisecond) // a scrape is dear under the race detector
	now := e.Scrape(t)
	values := map[model.Fingerprint]model.SampleValue{}
	for _, sample := range now.Samples {
		values[sample.Metric.Fingerprint()] = sample.Value
	}
	var errs []error
	for _, name := range []string{
		"scrape_collector_success", "service_processes", "service_threads", "service_open_fds", "listener_queue_limit",
		"pool_slots_limit", "postgres_connection_limit", "nginx_workers", "nginx_log_in_totals",
	} {
		for _, sample := range e.healthy.Select("pinchpoint_" + name) {
			if values[sample.Metric.Fingerprint()] == 0 {
				errs = append(errs, fmt.Errorf("%v is missing or 0", sample.Metric))
			}
		}
	}
	for _, name := range []string{"pinchpoint_unreadable", "pinchpoint_service_processes"} {
		for _, sample := range now.Select(name) {
			if !slices.ContainsFunc(e.healthy.Select(name), func(s *model.Sample) bool { return s.Metric.Equal(sample.Metric) }) {
				errs = append(errs, fmt.Errorf("%v is new", sample.Metric))
			}
		}
	}
	return errors.Join(errs...)
}

// footprint is a scrape taken in quiet, just after the garbage is collected.
func (e *exporter) footprint(t *testing.T) testbed.Scrape {
	e.inUse.Lock()
	defer e.inUse.Unlock()
	for range 2 { // the second empties the pools
		testbed.Get(t, e.url("/debug/pprof/heap?gc=1"))
	}
	return e.Scrape(t)
}

// checkFlat allows less than would come of leaking once in each fault.
func (e *exporter) checkFlat(t *testing.T, before testbed.Scrape) {
	const mebibyte = 1 << 20
	allowed := map[string]float64{
		"go_goroutines": 4, "process_open_fds": 8, "go_memstats_heap_alloc_bytes": 2 * mebibyte,
		"process_resident_memory_bytes": before.Sum("process_resident_memory_bytes") / 2, // the race detector keeps what it has touched
	}
	var after testbed.Scrape
	testbed.Eventually(t, func() error {
		time.Sleep(time.Second)
		after = e.footprint(t)
		var errs []error
		for name, growth := range allowed {
			if now := after.Sum(name); now == 0 || now > before.Sum(name)+growth {
				errs = append(errs, fmt.Errorf("%s went from %.0f to %.0f", name, before.Sum(name), now))
			}
		}
		return errors.Join(errs...)
	})
	for name := range allowed {
		t.Logf("%s: %.0f before, %.0f after", name, before.Sum(name), after.Sum(name))
	}
	t.Logf("the exporter took %.0f s of CPU and logged %d lines", after.Sum("process_cpu_seconds_total"), strings.Count(e.Output(), "\n"))
}

func (e *exporter) stop(t *testing.T) {
	e.inUse.Lock()
	defer e.inUse.Unlock()
	if hasExited(e.Process) {
		t.Fatal("the exporter has ended")
	}
	e.stopped = true
	e.Signal(syscall.SIGTERM)
	testbed.Eventually(t, func() error {
		if !hasExited(e.Process) {
			return errors.New("the exporter ignores SIGTERM")
		}
		return nil
	})
}

// checkClean looks for what nothing that pinchpoint writes may hold.
func checkClean(t *testing.T, what, text string) {
	for _, sign := range []string{password, "DATA RACE", "panic", "internal error"} {
		if at := strings.Index(text, sign); at >= 0 {
			t.Errorf("%s has %q:\n%s", what, sign, text[max(0, at-200):min(len(text), at+4000)])
		}
	}
}

// checkNoFlood allows each cause one line, and another for each minute that its fault took.
func checkNoFlood(t *testing.T, log string, took time.Duration) {
	details, counts := regexp.MustCompile(`^time=\S+| cause=("(\\.|[^"])*"|\S+)|\d+`), map[string]int{}
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "Collector recovered") { // it follows a failure, so it is no more frequent
			counts[details.ReplaceAllString(line, "")]++
		}
	}
	for line, count := range counts {
		if count > 1+int(took.Minutes()) {
			t.Errorf("logged %d times in one fault: %s", count, line)
		}
	}
}

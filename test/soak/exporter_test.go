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
	// race is set for the build with the race detector.
	race bool
	// healthy is a scrape from before the first fault.
	healthy testbed.Scrape

	// inUse is held for reading by each scrape, so that holding it gives quiet.
	inUse   sync.RWMutex
	stopped bool
}

func startExporter(t *testing.T, flags []string, race bool) *exporter {
	build, err := buildinfo.ReadFile(testbed.Binary())
	if err != nil || race != slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("%s must be built with -race=%v (%v)", testbed.Binary(), race, err)
	}
	e := &exporter{race: race, Exporter: testbed.StartExporter(t, append([]string{"--web.enable-pprof"}, flags...)...)}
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
	for _, sample := range slices.Concat(vitalSigns(e.healthy), e.healthy.Select("pinchpoint_scrape_collector_success")) {
		if values[sample.Metric.Fingerprint()] == 0 {
			errs = append(errs, fmt.Errorf("%v is missing or 0", sample.Metric))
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

// vitalSigns are the gauges that are above 0 while the servers run.
func vitalSigns(s testbed.Scrape) (signs model.Vector) {
	for _, name := range []string{
		"service_processes", "service_threads", "service_open_fds", "listener_queue_limit",
		"pool_slots_limit", "postgres_connection_limit", "nginx_workers", "nginx_log_in_totals",
	} {
		signs = append(signs, s.Select("pinchpoint_"+name)...)
	}
	return signs
}

func (e *exporter) stop(t *testing.T) {
	e.inUse.Lock()
	defer e.inUse.Unlock()
	if hasExited(e.Process) {
		t.Fatal("the exporter has ended")
	}
	e.stopped = true
	e.Signal(syscall.SIGTERM)
	awaitExit(t, "the exporter", e.Process)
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

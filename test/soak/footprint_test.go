//go:build soak

package soak

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const mebibyte = 1 << 20

// footprint is what the exporter holds. Memory is in MiB.
type footprint struct{ goroutines, descriptors, heap, resident float64 }

// footprint measures in quiet, just after the garbage is collected.
func (e *exporter) footprint(t *testing.T) footprint {
	e.inUse.Lock()
	defer e.inUse.Unlock()
	testbed.Get(t, e.url("/debug/pprof/heap?gc=1")) // the next collection empties the pools
	// A scrape's own figure would count that scrape's garbage, which varies by megabytes.
	_, stats, _ := strings.Cut(testbed.Get(t, e.url("/debug/pprof/heap?gc=1&debug=1")), "# HeapAlloc = ")
	var liveHeap float64
	if _, err := fmt.Sscan(stats, &liveHeap); err != nil {
		t.Fatalf("no HeapAlloc in the heap profile: %v", err)
	}
	s := e.Scrape(t)
	return footprint{
		goroutines: s.Sum("go_goroutines"), descriptors: s.Sum("process_open_fds") - e.keptFiles(),
		heap: liveHeap / mebibyte, resident: s.Sum("process_resident_memory_bytes") / mebibyte,
	}
}

// keptFiles counts the open files of living processes and threads, whose number
// is the servers' doing. One of a thread that has ended, or a third of one path, is a leak.
func (e *exporter) keptFiles() (kept float64) {
	const readers = 2 // the process and threads collectors
	ofProcess, opened := regexp.MustCompile(`^/proc/\d+/`), map[string]int{}
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", e.PID))
	for _, link := range links {
		path, _ := os.Readlink(link)
		if _, err := os.Stat(path); err == nil && ofProcess.MatchString(path) && opened[path] < readers {
			opened[path]++
			kept++
		}
	}
	return kept
}

// checkFlat allows less than would come of leaking a goroutine or a descriptor in each fault.
func (e *exporter) checkFlat(t *testing.T, before footprint) {
	var after footprint
	testbed.Eventually(t, func() error {
		time.Sleep(time.Second)
		after = e.footprint(t)
		err := errors.Join(
			within("goroutines", before.goroutines, after.goroutines, 4),
			within("descriptors", before.descriptors, after.descriptors, 4),
			within("MiB of heap", before.heap, after.heap, 2))
		if e.race {
			return err
		}
		return errors.Join(err, within("MiB resident", before.resident, after.resident, 8))
	})
	t.Logf("before the faults: %+.4v", before)
	t.Logf("after the faults:  %+.4v", after)
	t.Logf("the exporter took %.0f s of CPU and logged %d lines", e.Scrape(t).Sum("process_cpu_seconds_total"), strings.Count(e.Output(), "\n"))
}

func within(what string, before, after, growth float64) error {
	if after <= 0 || after > before+growth {
		return fmt.Errorf("%s went from %.1f to %.1f", what, before, after)
	}
	return nil
}

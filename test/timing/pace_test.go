//go:build integration

package timing

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// lanes is how many callers a load has at once.
const lanes = 5

// scaled lengthens a delay under emulation, to keep it long against the noise.
func scaled(d time.Duration) time.Duration {
	if testbed.InVM() {
		return 3 * d
	}
	return d
}

// plan holds, for each caller, the delays that it asks the server for in turn.
type plan [][]time.Duration

// newPlan spreads most delays from 200 to 400 ms, and one in twenty from 800 to 1,000, so that p50 and p99 differ.
func newPlan(callers, each int) plan {
	p := make(plan, callers)
	for i := range callers * each {
		milliseconds := 200 + i*73%200
		if i%21 == 12 {
			milliseconds = 1000 - i/21%5*50
		}
		p[i%callers] = append(p[i%callers], scaled(time.Duration(milliseconds)*time.Millisecond))
	}
	return p
}

// perLane gives a trial 100 requests. Under emulation it has 40, and 1% then allows no miscount.
func perLane() int {
	if testbed.InVM() {
		return 8
	}
	return 20
}

// rotated begins each lane at a later delay, so that loads of one plan do not all shake hands at the same instants.
func (p plan) rotated(by int) plan {
	for lane, delays := range p {
		p[lane] = slices.Concat(delays[by%len(delays):], delays[:by%len(delays)])
	}
	return p
}

// run runs the callers at once, and joins the times that they measured.
func (p plan) run(caller func(lane int, delays []time.Duration) ([]sample, error)) ([]sample, error) {
	var group errgroup.Group
	measured := make([][]sample, len(p))
	for lane, delays := range p {
		group.Go(func() (err error) {
			measured[lane], err = caller(lane, delays)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(measured...), err
}

// sideBySide runs up to limit subtests at once. They mostly sleep, so t.Parallel's one for each core is too few.
func sideBySide(t *testing.T, limit int, subtests map[string]func(*testing.T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, name := range slices.Sorted(maps.Keys(subtests)) {
		group.Go(func() error {
			t.Run(name, subtests[name])
			return nil
		})
	}
	_ = group.Wait()
}

// preferOwnProcesses puts every thread of this test's PID namespace ahead of other tests that are starting their servers.
func preferOwnProcesses() {
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*")
	for _, thread := range threads {
		if id, err := strconv.Atoi(filepath.Base(thread)); err == nil {
			_ = unix.Setpriority(unix.PRIO_PROCESS, id, -10) // the thread may have ended
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

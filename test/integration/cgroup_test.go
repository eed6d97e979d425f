//go:build integration

package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// limitedCgroup makes a cgroup with a limit, and returns the cgroup.procs file of a child of it.
func limitedCgroup(t *testing.T, controller string, v1, v2 [2]string) string {
	t.Helper()
	tree, setting := "/sys/fs/cgroup/"+controller, v1
	if _, err := os.Stat(tree); err != nil {
		tree, setting = "/sys/fs/cgroup", v2
		testbed.WriteFile(t, tree, "cgroup.subtree_control", "+"+controller)
	}
	parent, err := os.MkdirTemp(tree, "pinchpoint-test-")
	if err != nil {
		t.Fatal(err)
	}
	child := filepath.Join(parent, "child")
	t.Cleanup(func() {
		for _, dir := range []string{child, parent} {
			testbed.Eventually(t, func() error { return os.Remove(dir) })
		}
	})
	if err := os.Mkdir(child, 0o755); err != nil {
		t.Fatal(err)
	}
	testbed.WriteFile(t, parent, setting[0], setting[1])
	return filepath.Join(child, "cgroup.procs")
}

func inCgroup(procsFile string) []string {
	return []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, procsFile}
}

func TestCgroupThrottlingByAnAncestor(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		procs := limitedCgroup(t, "cpu", [2]string{"cpu.cfs_quota_us", "5000"}, [2]string{"cpu.max", "5000 100000"})
		startPython(t, "print('ready')\nwhile True: pass", inCgroup(procs)...)
		e := testbed.StartExporter(t, watchPython)
		testbed.Eventually(t, func() error {
			s := e.Scrape(t)
			periods, throttled := s.Sum("pinchpoint_cgroup_cpu_periods_total"), s.Sum("pinchpoint_cgroup_cpu_throttled_periods_total")
			seconds := s.Sum("pinchpoint_cgroup_cpu_throttled_seconds_total")
			if throttled < 5 || throttled > periods || seconds < 0.1 || seconds > periods {
				return fmt.Errorf("throttled in %v of %v periods, for %v s", throttled, periods, seconds)
			}
			return s.Equals(0.05, "pinchpoint_cgroup_cpu_quota_cores", "service=app")
		})
	})
}

func TestCgroupTaskLimit(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		limit := [2]string{"pids.max", "5"}
		startPython(t, `
for _ in range(7):
    try: threading.Thread(target=time.sleep, args=[600]).start()
    except RuntimeError: pass
print("ready")`, inCgroup(limitedCgroup(t, "pids", limit, limit))...)
		s := testbed.StartExporter(t, watchPython).Scrape(t)
		if err := errors.Join(
			s.Equals(5, "pinchpoint_cgroup_tasks"), s.Equals(5, "pinchpoint_cgroup_tasks_limit"), s.Equals(3, "pinchpoint_cgroup_task_refusals_total"),
		); err != nil {
			t.Error(err)
		}
	})
}

// A sidecar's own cgroup tree does not hold the cgroup of the container beside it.
func TestCgroupOfAnotherContainer(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		limit := [2]string{"pids.max", "50"}
		child := filepath.Dir(limitedCgroup(t, "pids", limit, limit))
		own := filepath.Dir(child)
		if err := os.Remove(child); err != nil { // in v2, only a leaf may hold processes
			t.Fatal(err)
		}
		defer func() { _ = os.Mkdir(child, 0o755) }()
		contained := []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" "$(dirname "$0")" && exec "$@"`, own}
		startPython(t, "print('ready')\ntime.sleep(600)", append(inCgroup(own+"/cgroup.procs"), contained...)...)
		sysfs := testbed.TempDir(t)
		if err := os.MkdirAll(sysfs+"/fs/cgroup/pids", 0o755); err != nil {
			t.Fatal(err)
		}
		if err := testbed.StartExporter(t, watchPython, "--path.sysfs="+sysfs).Scrape(t).Equals(50, "pinchpoint_cgroup_tasks_limit"); err != nil {
			t.Error(err)
		}
	})
}

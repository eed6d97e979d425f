//go:build bench

// Package bench measures what the built binary costs. It needs root. A wrong
// answer fails a test; a missed target is only printed.
package bench

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// tablesVariable names the folder through which rows leave the namespaces that they are measured in.
const tablesVariable = "PINCHPOINT_BENCH_TABLES"

func TestMain(m *testing.M) {
	if os.Getenv(tablesVariable) != "" {
		os.Exit(m.Run())
	}
	status, err := runAndPrint(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runAndPrint(m *testing.M) (status int, err error) {
	dir, err := os.MkdirTemp("", "pinchpoint-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.Setenv(tablesVariable, dir); err != nil {
		return 0, err
	}
	machine, err := describeMachine()
	if err != nil {
		return 0, err
	}
	status = testbed.Main(m)
	fmt.Printf("\n%s\n%s%s\n", machine, peersTable().markdown(), scaleTable().markdown())
	return status, nil
}

func describeMachine() (string, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, err := fs.CPUInfo()
	if err != nil {
		return "", err
	}
	load, err := fs.LoadAvg()
	if err != nil {
		return "", err
	}
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	return fmt.Sprintf("Measured on %d cores of %s (%s), Linux %s, %s, with a load average of %.1f at the start.",
		runtime.NumCPU(), cpus[0].ModelName, runtime.GOARCH, strings.TrimSpace(string(kernel)), runtime.Version(), load.Load1), err
}

// isolated runs a subtest in namespaces of its own.
func isolated(t *testing.T, name string, body func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		testbed.Isolate(t, func(t *testing.T) {
			testbed.Run(t, "ip", "address", "add", scraperIP, "dev", "lo")
			body(t)
		})
	})
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

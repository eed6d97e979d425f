// Package testbed starts real servers and the built exporter for tests.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

const (
	binaryVariable = "PINCHPOINT_TEST_BINARY"
	toolsVariable  = "PINCHPOINT_TEST_TOOLS"
	defaultTools   = "/opt/pinchpoint-test"
)

// Main runs a package's tests, after building the exporter unless
// PINCHPOINT_TEST_BINARY names one.
func Main(m *testing.M) int { return runWith(m, false) }

// MainWithRaceDetector is Main with an exporter that reports data races. That build needs a C compiler.
func MainWithRaceDetector(m *testing.M) int { return runWith(m, true) }

func runWith(m *testing.M, race bool) int {
	if Binary() != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "pinchpoint-binary-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = buildExporter(dir, race)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func buildExporter(dir string, race bool) error {
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	binary := filepath.Join(dir, "pinchpoint")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "github.com/pinchpoint/pinchpoint/cmd/pinchpoint")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if race {
		build.Args = slices.Insert(build.Args, 2, "-race")
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the exporter: %w\n%s", err, out)
	}
	return os.Setenv(binaryVariable, binary)
}

// Binary is the path of the built exporter, which any user may run.
func Binary() string { return os.Getenv(binaryVariable) }

// CondaProgram returns a program of a conda-forge environment that
// test/install.sh made. Without it the test skips, except in CI.
func CondaProgram(t testing.TB, environment, name string) string {
	t.Helper()
	tools := os.Getenv(toolsVariable)
	if tools == "" {
		tools = defaultTools
	}
	path := filepath.Join(tools, environment, "bin", name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("%s is missing, and CI skips nothing", path)
		}
		t.Skipf("SKIPPED: %s is missing; install micromamba and run `make deps`", path)
	}
	return path
}

//go:build integration

package timing

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const fixturesVariable = "PINCHPOINT_TEST_FIXTURES"

// buildFixtures returns a copy of testdata with its Java compiled. Namespaces and the
// virtual machine inherit it, since compiling is slow.
func buildFixtures(t *testing.T) string {
	t.Helper()
	if os.Getenv(fixturesVariable) == "" {
		dir := testbed.TempDir(t)
		must(t, os.CopyFS(dir, os.DirFS("testdata")))
		t.Setenv(fixturesVariable, dir)
		testbed.Run(t, "javac", fixture("Server.java"), fixture("Client.java"))
	}
	return fixture(".")
}

func fixture(name string) string { return filepath.Join(os.Getenv(fixturesVariable), name) }

// java is the command line of a class, tuned to start quickly.
func java(class string) []string {
	return []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", fixture("."), class}
}

//go:build integration

package timing

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// Debian 12's kernel has a stricter verifier and fewer tracepoints, so every test runs there too.
// PINCHPOINT_TEST_VM_RUN picks tests, as -run does.
func TestOnLinux61(t *testing.T) {
	result := testbed.RunInVM(t, testbed.VMJob{
		Flags:   []string{"-test.v", "-test.run=" + os.Getenv("PINCHPOINT_TEST_VM_RUN"), "-test.skip=^" + t.Name() + "$"},
		Folders: map[string]string{fixturesVariable: buildFixtures(t)},
		Timeout: 15 * time.Minute,
	})
	t.Log(result.Console)
	if !strings.HasPrefix(result.Kernel, "6.1.") {
		t.Errorf("the kernel is %s", result.Kernel)
	}
	if !result.Passed {
		t.Error("the tests failed")
	}
	if !regexp.MustCompile(`(?m)^--- PASS: `).MatchString(result.Console) || strings.Contains(result.Console, "--- SKIP: ") {
		t.Error("no test passed, or some were skipped")
	}
}

//go:build lab

package lab

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// TestDemo leaves the verdict that `make demo` prints, with its report and recording.
func TestDemo(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		dir := resultsDir(t)
		report := filepath.Join(dir, "demo.html")
		verdict := slowQueriesBehindPgBouncer(t).run(t, "--report="+report, "--record="+filepath.Join(dir, "demo.om.gz"))
		testbed.WriteFile(t, dir, "demo.txt", verdict)
		for name, text := range map[string]string{"verdict": verdict, "report": readFile(t, report)} {
			if !strings.Contains(strings.ToLower(text), "slow queries") {
				t.Errorf("the %s does not name slow queries; the verdict was:\n%s", name, verdict)
			}
		}
	})
}

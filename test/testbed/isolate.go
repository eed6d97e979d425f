package testbed

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const insideVariable = "PINCHPOINT_TEST_INSIDE"

// Isolate runs body in new PID, network and mount namespaces. There it sees only
// its own processes, every port is free, and nothing outlives the test.
func Isolate(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	// The shell stays as PID 1, to reap orphans.
	Reenter(t, body, "unshare", "--pid", "--net", "--mount", "--fork", "--mount-proc", "--kill-child",
		"sh", "-c", `ip link set lo up && "$@"; exit`, "sh")
}

// Reenter runs this one test again behind the wrapper command, and body there.
func Reenter(t *testing.T, body func(t *testing.T), wrapper ...string) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		body(t)
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	cmd := exec.CommandContext(t.Context(), wrapper[0], wrapper[1:]...)
	cmd.Args = append(cmd.Args, self, "-test.v", "-test.timeout=0", "-test.run="+strings.Join(levels, "/"))
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("%s", out)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("the test did not run inside:\n%s", out)
	default:
		t.Logf("%s", out)
	}
}

package testbed

import (
	"fmt"
	"strings"
	"testing"
)

// awaitOutput waits for a server that says when it is ready. Unlike
// AwaitListener, it adds no connection to the server's counters.
func (p *Process) awaitOutput(t testing.TB, text string) {
	t.Helper()
	Eventually(t, func() error {
		select {
		case <-p.Exited():
			t.Fatalf("the server ended before it wrote %q", text)
		default:
		}
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("the server has not written %q", text)
		}
		return nil
	})
}

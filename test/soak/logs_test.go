//go:build soak

package soak

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// nginxLogs rotates nginx's logs as logrotate does, and knows what was ever written to them.
type nginxLogs struct {
	nginx *testbed.Nginx
	// gone counts what was in the files that have been deleted or emptied.
	gone written
}

type written struct{ requests, refusals int }

func logNames() []string { return []string{"access.log", "error.log"} }

// count adds what the logs with a suffix hold.
func (l *nginxLogs) count(t *testing.T, sum *written, suffix string) {
	sum.requests += strings.Count(l.read(t, "access.log"+suffix), "\n")
	sum.refusals += strings.Count(l.read(t, "error.log"+suffix), "connect() failed (111:")
}

func (l *nginxLogs) read(t *testing.T, name string) string {
	text, err := os.ReadFile(l.nginx.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return string(text)
}

// checkCounted holds nginx still until the exporter's counts are exactly the files'.
func (l *nginxLogs) checkCounted(t *testing.T, e *exporter) {
	defer freeze(t, l.nginx.PID)()
	l.awaitCounted(t, e)
}

func (l *nginxLogs) awaitCounted(t *testing.T, e *exporter) {
	want := l.gone
	for _, suffix := range []string{"", ".1", ".2"} {
		l.count(t, &want, suffix)
	}
	testbed.Eventually(t, func() error {
		s := e.Scrape(t)
		return errors.Join(
			s.Equals(float64(want.requests), "pinchpoint_nginx_requests_total"),
			s.Equals(float64(want.requests), "pinchpoint_nginx_request_duration_seconds_count"),
			s.Equals(float64(want.refusals), "pinchpoint_nginx_errors_total", "cause=upstream_refused"))
	})
}

// shift makes room for a new ".1".
func (l *nginxLogs) shift(t *testing.T) {
	l.count(t, &l.gone, ".2")
	l.move(t, ".1", ".2")
}

func (l *nginxLogs) move(t *testing.T, from, to string) {
	for _, name := range logNames() {
		if err := os.Rename(l.nginx.Path(name+from), l.nginx.Path(name+to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Fatal(err)
		}
	}
}

func (l *nginxLogs) rename(t *testing.T) {
	l.shift(t)
	l.move(t, "", ".1")
	l.nginx.Reopen()
}

// copyTruncate holds nginx still, since what it wrote between the copy and the cut would be in no file.
func (l *nginxLogs) copyTruncate(t *testing.T) {
	defer freeze(t, l.nginx.PID)()
	l.shift(t)
	for _, name := range logNames() {
		testbed.WriteFile(t, l.nginx.Prefix, name+".1", l.read(t, name))
		testbed.WriteFile(t, l.nginx.Prefix, name, "")
	}
}

// truncate keeps no copy, so it lets the exporter catch up first.
func (l *nginxLogs) truncate(t *testing.T, e *exporter) {
	defer freeze(t, l.nginx.PID)()
	l.awaitCounted(t, e)
	l.count(t, &l.gone, "")
	for _, name := range logNames() {
		testbed.WriteFile(t, l.nginx.Prefix, name, "")
	}
}

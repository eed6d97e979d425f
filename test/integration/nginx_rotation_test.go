//go:build integration

package integration

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestNginxFiveRotationsUnderLoadLoseNoLine(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		n := testbed.StartNginx(t, nginxSite(nginxTimed+"access_log a.log timed;"))
		e := testbed.StartExporter(t)
		e.Scrape(t)
		load := testbed.Start(t, "wrk", "-t1", "-c32", "-d4s", "http://127.0.0.1:8080/")
		for generation := range 5 {
			time.Sleep(500 * time.Millisecond)
			if err := os.Rename(n.Path("a.log"), n.Path(fmt.Sprint("a.log.", generation))); err != nil {
				t.Fatal(err)
			}
			if generation%2 == 0 { // as logrotate's "create" does
				testbed.WriteFile(t, n.Prefix, "a.log", "")
			}
			time.Sleep(100 * time.Millisecond)
			n.Reopen()
			testbed.Eventually(t, func() error {
				if info, err := os.Stat(n.Path("a.log")); err != nil || info.Size() == 0 {
					nginxGet(t, 1, "/")
					return errors.New("nginx has not reopened its log")
				}
				return nil
			})
		}
		<-load.Exited()
		nginxAwait(t, e, func(s testbed.Scrape) []error {
			return []error{s.Equals(max(nginxLines(t, n.Path("a.log*")), 1000), nginxRequests), s.Equals(0, nginxUnparsed)}
		})
		t.Logf("%v lines", nginxLines(t, n.Path("a.log*")))
		testbed.Eventually(t, func() error {
			if open := testbed.Run(t, "sh", "-c", fmt.Sprintf("ls -l /proc/%d/fd/ 2>&1; true", e.PID)); strings.Contains(open, "a.log.") {
				return fmt.Errorf("a rotated log is still open:\n%s", open)
			}
			return nil
		})
	})
}

func TestNginxUnderLogrotate(t *testing.T) {
	for name, directives := range map[string]string{
		"copytruncate":  "copytruncate",
		"compressed":    "copytruncate\ncompress",
		"delaycompress": "copytruncate\ncompress\ndelaycompress",
		"create":        "create\ncompress\ndelaycompress\npostrotate\nkill -USR1 $(cat PID)\nendscript",
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Isolate(t, func(t *testing.T) {
				n := testbed.StartNginx(t, nginxSite("access_log a.log;"))
				rules := testbed.WriteFile(t, n.Prefix, "rotate.conf", n.Path("a.log")+" {\nrotate 9\n"+strings.Replace(directives, "PID", n.Path("nginx.pid"), 1)+"\n}\n")
				e := testbed.StartExporter(t)
				e.Scrape(t)
				var sent float64
				send := func(count int) {
					nginxGet(t, count, fmt.Sprint("/", sent))
					sent += float64(count)
					// A line written between logrotate's copy and its truncation is lost to everyone.
					testbed.Eventually(t, func() error {
						if lines := testbed.Run(t, "sh", "-c", "zcat -f "+n.Path("a.log*")+" | wc -l"); lines != fmt.Sprint(sent) {
							return fmt.Errorf("%s lines of %v are logged", lines, sent)
						}
						return nil
					})
				}
				for range 3 {
					send(10)
					e.Scrape(t)
					send(5) // most likely still unread when the log is cut
					testbed.Run(t, "logrotate", "--force", "--state", n.Path("state"), rules)
					send(30) // the file outgrows the old offset
					if err := e.Scrape(t).Equals(sent, nginxRequests); err != nil {
						t.Fatal(err)
					}
				}
			})
		})
	}
}

//go:build integration

package integration

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const nginxInTotals = "pinchpoint_nginx_log_in_totals"

// editWithoutReload gives the site a better log, a log that replaces it, and higher limits.
func editWithoutReload(t *testing.T, n *testbed.Nginx) (config string) {
	t.Helper()
	time.Sleep(100 * time.Millisecond) // a start is known only to a clock tick
	config = strings.NewReplacer("333", "4096", "worker_processes 2", "worker_processes 3", "listen 127.0.0.1:8080;", "listen 127.0.0.1:8080; access_log own.log timed;").
		Replace(nginxSite(nginxTimed + "access_log a.log; access_log timed.log timed;"))
	testbed.WriteFile(t, n.Prefix, "nginx.conf", config)
	testbed.WriteFile(t, n.Prefix, "own.log", "") // as `nginx -t` would
	return config
}

func asLoaded(n *testbed.Nginx, requests float64) func(s testbed.Scrape) []error {
	return func(s testbed.Scrape) []error {
		return []error{
			s.Equals(requests, nginxRequests), s.Equals(1, nginxInTotals, "log="+n.Path("a.log")), s.Equals(1, nginxInTotals),
			s.Equals(2, "pinchpoint_nginx_workers"), s.Equals(1, "pinchpoint_unreadable", "reading=nginx_reload"),
		}
	}
}

func TestNginxEditedBeforeWeStartAndNotReloaded(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		n := testbed.StartNginx(t, nginxSite("access_log a.log;"))
		nginxGet(t, 1, "/")
		edited := editWithoutReload(t, n)
		e, unprivileged := testbed.StartExporter(t), testbed.StartExporterBehind(t, asOrdinaryUser("61002"))
		wantNoFigure(t, unprivileged.Scrape(t), "nginx_worker_connections_limit")
		awaitFigures(t, e, map[string]float64{"nginx_worker_connections_limit": 333})
		nginxGet(t, 7, "/")
		nginxAwait(t, e, asLoaded(n, 7))
		nginxAwait(t, unprivileged, asLoaded(n, 7))
		output, _ := nginxCheck(t, nil)
		mentions(t, output, "a reload is due", "worker_connections 333")

		n.Reload(t, edited)
		nginxGet(t, 4, "/")
		for _, e := range []*testbed.Exporter{e, unprivileged} {
			own := "log=" + n.Path("own.log")
			wantNoFigure(t, awaitFigures(t, e, map[string]float64{
				"nginx_worker_connections_limit": 4096, "nginx_workers": 3, "nginx_requests_total " + own: 4, "nginx_log_in_totals " + own: 1,
			}), "unreadable", "reading=nginx_reload")
		}
		if output, _ := nginxCheck(t, nil); strings.Contains(output, "reload is due") {
			t.Error(output)
		}
	})
}

func TestNginxWorkersThatCrashLoadNoEdit(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		n := testbed.StartNginx(t, nginxSite("access_log a.log;"))
		e := testbed.StartExporter(t)
		awaitFigures(t, e, map[string]float64{"nginx_worker_connections_limit": 333})
		editWithoutReload(t, n)
		testbed.Eventually(t, func() error {
			workers := n.Workers()
			if len(workers) < 2 {
				return errors.New("nginx is still starting")
			}
			return errors.Join(syscall.Kill(workers[0], syscall.SIGKILL), syscall.Kill(workers[1], syscall.SIGKILL))
		})
		awaitFigures(t, e, map[string]float64{"nginx_worker_connections_limit": 333, "unreadable reading=nginx_reload": 1})
		nginxGet(t, 5, "/")
		nginxAwait(t, e, asLoaded(n, 5))
	})
}

func TestNginxSubrequestsAreNotRequests(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		site := func(everywhere, inAuth string) string {
			return strings.Replace(nginxSite(nginxTimed+"access_log a.log timed;"+everywhere), "location /busy",
				"location /shop { auth_request /auth; proxy_pass http://127.0.0.1:8081; } location /auth { "+inAuth+" return 204; } location /busy", 1)
		}
		n := testbed.StartNginx(t, site("log_subrequest on;", ""))
		load := []string{"--fail-on.p99=1m", "--", "curl", "-s", "--rate", "10/s", "http://127.0.0.1:8080/shop[1-20]"}
		run := invoke(t, briskRun(append([]string{"--no-collector.requests"}, load...)...)...).exits(t, 1, "no request times were seen", "log_subrequest")
		if lines := nginxLines(t, n.Path("a.log")); lines != 40 || strings.Contains(run.prose(), "Traffic") {
			t.Errorf("%v lines give %s", lines, run.prose())
		}
		if timed := invoke(t, briskRun(append([]string{"--output=json"}, load...)...)...).exits(t, 0).result(t).Traffic; timed.Requests != 20 {
			t.Errorf("the kernel gives %+v", timed)
		}

		n.Reload(t, site("", "log_subrequest on; access_log auth.log timed;"))
		e := testbed.StartExporter(t)
		e.Scrape(t)
		nginxGet(t, 6, "/shop")
		awaitFigures(t, e, map[string]float64{
			"nginx_requests_total log=" + n.Path("a.log"): 6, "nginx_log_in_totals log=" + n.Path("a.log"): 1, "nginx_log_in_totals": 1, "nginx_log_in_timings": 1,
			"counts_from_zero metric=" + nginxRequests: 1,
		})
	})
}

func TestNginxDelayedRequestsAreCounted(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		site := strings.NewReplacer("1r/m", "1r/s", "zone=one;", "zone=one burst=9;").Replace(nginxSite("access_log off;"))
		n := testbed.StartNginx(t, site)
		e := testbed.StartExporter(t)
		wantNoFigure(t, awaitFigures(t, e, map[string]float64{"unreadable reading=nginx_delays": 1}), "nginx_errors_total", "cause=limit_req_delay")

		n.Reload(t, strings.Replace(site, "error.log;", "error.log warn;", 1))
		awaitFigures(t, e, map[string]float64{"nginx_errors_total cause=limit_req_delay": 0})
		testbed.Run(t, "curl", "-s", "--parallel", "--parallel-immediate", "http://127.0.0.1:8080/limited[1-3]")
		awaitFigures(t, e, map[string]float64{"nginx_errors_total cause=limit_req_delay": 2, "nginx_errors_total cause=limit_req": 0})
	})
}

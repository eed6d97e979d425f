//go:build integration

package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// frontConfig is an nginx on port 80 before an application on port 8000.
const frontConfig = `
user www-data;
events {}
http {
	log_format timed '$status $request_time "$upstream_addr" "$upstream_connect_time" "$upstream_header_time" "$upstream_response_time"';
	access_log {{prefix}}/access.log timed;
	server { listen 127.0.0.1:80; location / { proxy_pass http://127.0.0.1:8000; } }
}
error_log {{prefix}}/error.log warn;
`

// backCommand is that application, which runs as nobody.
func backCommand() []string {
	return strings.Fields("setpriv --reuid=nobody --regid=nogroup --clear-groups /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory /usr 8000")
}

func startFrontAndBack(t *testing.T) {
	t.Helper()
	testbed.Start(t, backCommand()...)
	testbed.AwaitListener(t, "127.0.0.1:8000")
	testbed.StartNginx(t, frontConfig)
}

func requestFront(t *testing.T, count int) {
	t.Helper()
	for range count {
		testbed.Get(t, "http://127.0.0.1/")
	}
}

// scrapeDefaultPort waits for an exporter that was started with no flags.
func scrapeDefaultPort(t *testing.T) testbed.Scrape {
	t.Helper()
	exporter := testbed.Exporter{Address: "127.0.0.1:10187"}
	testbed.AwaitListener(t, exporter.Address)
	return exporter.Scrape(t)
}

// expectFrontAndBackSeen checks what takes privileges: another user's log, sockets, descriptors, thread waits and requests.
func expectFrontAndBackSeen(t *testing.T) testbed.Scrape {
	t.Helper()
	const logged, timed, front = "pinchpoint_nginx_requests_total", "pinchpoint_listener_request_duration_seconds_count", "listener=127.0.0.1:80"
	before := scrapeDefaultPort(t)
	requestFront(t, 7)
	var scrape testbed.Scrape
	testbed.Eventually(t, func() error {
		scrape = scrapeDefaultPort(t)
		for _, listener := range []string{"127.0.0.1:80", "127.0.0.1:8000"} {
			owner := scrape.Select("pinchpoint_listener_queue_limit", "listener="+listener)
			if len(owner) != 1 {
				return fmt.Errorf("no listener %s in\n%s", listener, scrape.Text)
			}
			service := "service=" + string(owner[0].Metric["service"])
			if scrape.Sum("pinchpoint_service_open_fds", service) < 4 || scrape.Sum("pinchpoint_thread_group_threads", service, "state=idle") < 1 {
				return fmt.Errorf("no descriptors or no idle thread for %s in\n%s", service, scrape.Text)
			}
		}
		// From inside a cgroup namespace, no privilege shows the limits above it.
		outOfView := 0
		if inCgroupNamespace(t) {
			outOfView = len(scrape.Select("pinchpoint_service_threads"))
		}
		hidden := scrape.Select("pinchpoint_unreadable")
		if len(hidden) != outOfView || len(scrape.Select("pinchpoint_unreadable", "reading=cgroup_limits")) != outOfView {
			return fmt.Errorf("want the cgroup limits of %d services unreadable and nothing else, got: %v", outOfView, hidden)
		}
		return errors.Join(scrape.Equals(before.Sum(logged)+7, logged), scrape.Equals(before.Sum(timed, front)+7, timed, front))
	})
	return scrape
}

func inCgroupNamespace(t *testing.T) bool {
	t.Helper()
	const hostNamespace = "cgroup:[4026531835]" // the kernel's PROC_CGROUP_INIT_INO
	return testbed.Run(t, "readlink", "/proc/self/ns/cgroup") != hostNamespace
}

func TestPrometheusScrapesAWholeStack(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startFrontAndBack(t)
		postgres := testbed.StartPostgres(t, "shared_preload_libraries=pg_stat_statements")
		postgres.SQL(t, "postgres", "CREATE EXTENSION pg_stat_statements")
		t.Setenv("PINCHPOINT_POSTGRES_DSN", postgres.DSN("postgres", "postgres"))
		exporter := testbed.Start(t, testbed.Binary())
		jobs := map[string][]string{"pinchpoint": {"127.0.0.1:10187"}}
		rules := []string{testbed.Repository(t, "deploy/prometheus/pinchpoint.rules.yml")}
		text := testbed.StartPrometheus(t, testbed.PrometheusConfig{Jobs: jobs, RuleFiles: rules, Interval: 2 * time.Second})
		native := testbed.StartPrometheus(t, testbed.PrometheusConfig{Jobs: jobs, Flags: []string{"--enable-feature=native-histograms"}})

		scrape := expectFrontAndBackSeen(t)
		lint := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
		lint.Stdin = strings.NewReader(scrape.Text)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("promtool check metrics: %v\n%s", err, out)
		}

		text.Await(t, "sum(pinchpoint_nginx_request_duration_seconds_count) == 7")
		text.Await(t, "min(pinchpoint_scrape_collector_success) == 1 and on() pinchpoint_postgres_connection_limit > 0")
		text.Await(t, `scrape_samples_scraped == on() count({__name__=~"(pinchpoint|process|go)_[^:]*"})`) // none was dropped
		native.Await(t, "histogram_count(sum(pinchpoint_nginx_request_duration_seconds)) == 7")

		report := testbed.Run(t, testbed.Binary(), "check")
		for _, want := range []string{"nginx", "access.log", "127.0.0.1:8000", postgres.Address, "Everything that was found can be read."} {
			if !strings.Contains(report, want) {
				t.Errorf("check does not mention %q:\n%s", want, report)
			}
		}

		exporter.Signal(syscall.SIGTERM)
		<-exporter.Exited()
		if log := exporter.Output(); !strings.Contains(log, "Shutting down") || strings.Contains(log, "level=ERROR") {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestUnprivilegedUserIsToldWhatIsHidden(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startFrontAndBack(t)
		stranger := asOrdinaryUser("61000")
		scrape := testbed.StartExporterBehind(t, stranger).Scrape(t)
		if len(scrape.Select("pinchpoint_unreadable")) == 0 || len(scrape.Select("pinchpoint_listener_queue_limit", "listener=127.0.0.1:80")) != 1 {
			t.Errorf("want the listener, and a flag for what is hidden:\n%s", scrape.Text)
		}
		report := testbed.Run(t, append(stranger, testbed.Binary(), "check")...)
		if !strings.Contains(report, "Cannot read") || !strings.Contains(report, "CAP_SYS_PTRACE") {
			t.Errorf("check does not name the capability:\n%s", report)
		}
	})
}

func TestTLSAndBasicAuth(t *testing.T) {
	dir := testbed.TempDir(t)
	testbed.Run(t, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
		"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", dir+"/key.pem", "-out", dir+"/cert.pem")
	config := testbed.WriteFile(t, dir, "web.yml", `
tls_server_config: {cert_file: cert.pem, key_file: key.pem}
basic_auth_users: {prometheus: "$2b$04$pinchpointtestsaltvaluRHKkngr9776dMPez6OVyhNjx/667Ahi"} # secret
`)
	exporter := testbed.StartExporter(t, "--web.config.file="+config, "--process=none=^no such process$")
	for _, c := range []struct {
		scheme, user string
		want         int
	}{
		{"https", "prometheus:secret", http.StatusOK},
		{"https", "prometheus:wrong", http.StatusUnauthorized},
		{"https", ":", http.StatusUnauthorized},
		{"http", "prometheus:secret", http.StatusBadRequest},
	} {
		got := testbed.Run(t, "curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out", "%{http_code}",
			"--cacert", dir+"/cert.pem", "--user", c.user, c.scheme+"://"+exporter.Address+"/metrics")
		if got != strconv.Itoa(c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNotifyAndWatchdog(t *testing.T) {
	testbed.WithSystemd(t, func(t *testing.T) {
		const unit = "exporter.service"
		testbed.StartUnit(t, unit, "[Service]\nType=notify\nWatchdogSec=4\nWatchdogSignal=SIGKILL\nExecStart="+testbed.Binary())
		testbed.Get(t, "http://127.0.0.1:10187/-/healthy") // ready means listening, so there is no wait

		pings := map[string]bool{}
		testbed.Eventually(t, func() error {
			if pings[testbed.UnitProperty(t, unit, "WatchdogTimestampMonotonic")] = true; len(pings) < 3 {
				return fmt.Errorf("the watchdog was fed at %v", pings)
			}
			return nil
		})

		testbed.Run(t, "systemctl", "stop", unit)
		if result := testbed.UnitProperty(t, unit, "Result"); result != "success" {
			t.Errorf("stopping ended in %s", result)
		}
	})
}

func TestSocketActivation(t *testing.T) {
	testbed.WithSystemd(t, func(t *testing.T) {
		testbed.WriteFile(t, "/etc/systemd/system", "exporter.service", "[Service]\nType=notify\nExecStart="+testbed.Binary())
		testbed.StartUnit(t, "exporter.socket", "[Socket]\nListenStream=127.0.0.1:9999")
		if state := testbed.UnitProperty(t, "exporter.service", "ActiveState"); state != "inactive" {
			t.Fatalf("before any scrape, the service is %s", state)
		}
		exporter := testbed.Exporter{Address: "127.0.0.1:9999"}
		if err := exporter.Scrape(t).Equals(1, "pinchpoint_build_info"); err != nil {
			t.Error(err)
		}
		if listeners := testbed.Run(t, "ss", "-Hltn"); strings.Contains(listeners, ":10187") {
			t.Errorf("it opened a port of its own too:\n%s", listeners)
		}
	})
}

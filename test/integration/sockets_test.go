//go:build integration

package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// startSocketScript runs Python as the service name, and returns once the script's own lines have run.
func startSocketScript(t *testing.T, name, script string, wrapper ...string) {
	t.Helper()
	path := testbed.WriteFile(t, testbed.TempDir(t), name, "import os, socket, struct, time\n"+script+"\nprint('ready', flush=True)\ntime.sleep(600)\n")
	awaitPrinted(t, testbed.Start(t, append(wrapper, systemPython, path)...), "ready")
}

// outputLines counts the lines that a command prints.
func outputLines(t *testing.T, command string) float64 {
	t.Helper()
	return float64(len(strings.FieldsFunc(testbed.Run(t, strings.Fields(command)...), func(r rune) bool { return r == '\n' })))
}

func holdConnections(t *testing.T, address string, count int, request string) {
	t.Helper()
	for range count {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			_, err = conn.Write([]byte(request))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSocketsEqualSS(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startSocketScript(t, "stuck.py", `s = socket.create_server(("127.0.0.1", 9000), backlog=16)`)
		testbed.StartNginx(t, `worker_processes 2; events {}
			http { access_log off; server { listen [::]:8080 ipv6only=off backlog=77; location / { proxy_pass http://127.0.0.1:9000; } } }`)
		e := testbed.StartExporter(t)
		holdConnections(t, "127.0.0.1:8080", 2, "GET / HTTP/1.0\r\n\r\n")
		holdConnections(t, "127.0.0.1:8080", 1, "")
		scrape := awaitFigures(t, e, map[string]float64{
			"listener_connections service=nginx listener=[::]:8080 state=established": 3,
			"peer_connections service=nginx peer=127.0.0.1:9000 state=established":    2,
			"listener_unread_connections service=stuck.py":                            2,
			"listener_unread_connections service=nginx":                               0,
			"ephemeral_ports_in_use peer=127.0.0.1:8080":                              3,
		})
		listening := strings.Fields(testbed.Run(t, "ss", "-Hltn", "sport = 9000"))
		queued, _ := strconv.ParseFloat(listening[1], 64)
		backlog, _ := strconv.ParseFloat(listening[2], 64)
		awaitFigures(t, e, map[string]float64{
			"listener_connections service=nginx":            outputLines(t, "ss -Htn sport = 8080"),
			"peer_connections service=nginx":                outputLines(t, "ss -Htn dport = 9000"),
			"tcp_sockets state=established":                 outputLines(t, "ss -Htn state established"),
			"tcp_sockets state=listen":                      outputLines(t, "ss -Htnl"),
			"listener_queue_length listener=127.0.0.1:9000": queued,
			"listener_queue_limit listener=127.0.0.1:9000":  backlog,
			"listener_queue_limit listener=[::]:8080":       77,
			"service_processes service=nginx":               outputLines(t, "ps -C nginx -o pid="),
		})
		if wait := scrape.Sum("pinchpoint_listener_oldest_wait_seconds", "service=nginx"); wait != 0 {
			t.Errorf("nginx has read everything, but its oldest wait is %v", wait)
		}
		testbed.Eventually(t, func() error {
			if wait := e.Scrape(t).Sum("pinchpoint_listener_oldest_wait_seconds", "service=stuck.py"); wait < 0.3 {
				return fmt.Errorf("the oldest wait is %v", wait)
			}
			return nil
		})
		if strings.Contains(scrape.Text, e.Address) {
			t.Errorf("the exporter's own address is in a label:\n%s", scrape.Text)
		}
	})
}

func TestFullQueueAndDeferredAccept(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		testbed.StartNginx(t, `events {} http { access_log off; server { listen 127.0.0.1:8080 deferred; return 200; } }`)
		e := testbed.StartExporter(t)
		holdConnections(t, "127.0.0.1:8080", 3, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		awaitFigures(t, e, map[string]float64{
			"listener_drops_total service=nginx": 3, "listener_queue_length service=nginx": 0, "tcp_listen_overflows_total": 0, "tcp_listen_drops_total": 0,
		})

		startSocketScript(t, "full.py", `
s = socket.create_server(("127.0.0.1", 9000), backlog=4)
clients = [socket.socket() for _ in range(7)]
for c in clients:
    c.setblocking(False)
    c.connect_ex(("127.0.0.1", 9000))`)
		scrape := awaitFigures(t, e, map[string]float64{
			"listener_queue_length service=full.py": 5, "listener_queue_limit service=full.py": 4, "peer_connections service=full.py state=syn_sent": 2,
		})
		if scrape.Sum("pinchpoint_tcp_listen_overflows_total") < 2 || scrape.Sum("pinchpoint_listener_drops_total", "service=full.py") < 2 {
			t.Errorf("the drops are not counted:\n%s", scrape.Text)
		}
	})
}

func TestPoolMultiplication(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := testbed.StartPostgres(t)
		local := pg.Dir + "/.s.PGSQL." + pg.Port()
		e := testbed.StartExporter(t, "--postgres.dsn="+pg.DSN("postgres", "postgres"))
		// The test holds no listener, so the workers are found only as clients of the database.
		startSocketScript(t, "worker.py", fmt.Sprintf(`
def login(s):
    body = struct.pack("!I", 196608) + b"user\0postgres\0\0"
    s.sendall(struct.pack("!I", len(body) + 4) + body)
    return s
for size in (1, 2, 3, 3):
    if os.fork() == 0:
        pool = [login(socket.create_connection(("127.0.0.1", %s))) for _ in range(size)]
        local = socket.socket(socket.AF_UNIX)
        local.connect(%q)
        login(local)
        time.sleep(600)`, pg.Port(), local))
		awaitFigures(t, e, map[string]float64{
			"service_processes service=worker.py":                               5,
			"peer_connections service=worker.py peer=" + pg.Address:             9,
			"peer_processes service=worker.py peer=" + pg.Address:               4,
			"peer_max_process_connections service=worker.py peer=" + pg.Address: 3,
			"peer_processes service=worker.py peer=unix:" + local:               4,
			"peer_max_process_connections service=worker.py peer=unix:" + local: 1,
			"listener_connections state=established listener=unix:" + local:     4,
			"listener_connections state=established listener=" + pg.Address:     9, // not ours
			"service_close_wait_connections service=postgres":                   0,
		})
		testbed.Eventually(t, func() error {
			return e.Scrape(t).Equals(outputLines(t, "ps -C postgres -o pid="), "pinchpoint_service_processes", "service=postgres")
		})
	})
}

func TestClientOfADatabasesUnixSocketIsAService(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := testbed.StartPostgres(t)
		e := testbed.StartExporter(t, "--postgres.dsn="+pg.DSN("postgres", "postgres"))
		testbed.Start(t, "psql", "-h", pg.Dir, "-p", pg.Port(), "-U", "postgres", "-c", "SELECT pg_sleep(600)")
		awaitFigures(t, e, map[string]float64{"peer_connections service=psql peer=unix:" + pg.Dir + "/.s.PGSQL." + pg.Port(): 1})
	})
}

func TestUnixSocketsOfOneRelativeNameStayApart(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		want := map[string]float64{}
		for name, accepted := range map[string]int{"shop.py": 1, "blog.py": 2} {
			dir := testbed.TempDir(t)
			startSocketScript(t, name, fmt.Sprintf(`
os.chdir(%q)
s = socket.create_server("app.sock", family=socket.AF_UNIX)
clients = [socket.socket(socket.AF_UNIX) for _ in range(%[2]d + 1)]
for c in clients:
    c.connect("app.sock")
accepted = [s.accept() for _ in range(%[2]d)]`, dir, accepted))
			address := "unix:" + dir + "/app.sock"
			want["listener_queue_length service="+name+" listener="+address] = 1
			want["listener_connections service="+name+" listener="+address] = float64(accepted + 1)
			want["peer_connections service="+name+" peer="+address] = float64(accepted + 1)
		}
		awaitFigures(t, testbed.StartExporter(t), want)
	})
}

func TestListenersAndPeersAreBounded(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startSocketScript(t, "many.py", `
servers = [socket.create_server(("127.0.0.1", 9000 + i), backlog=9) for i in range(40)]
clients = [socket.create_connection(s.getsockname()) for s in servers + servers[-1:]]`)
		scrape := awaitFigures(t, testbed.StartExporter(t), map[string]float64{
			"listener_connections service=many.py": 41, "listener_connections listener=other": 9,
			"listener_queue_length listener=other": 2, "listener_queue_limit listener=other": 9,
			"peer_connections peer=127.0.0.1:9039": 2, "peer_connections peer=other": 8,
		})
		if series := len(scrape.Select("pinchpoint_listener_queue_limit")); series != 33 {
			t.Errorf("%d listeners, want 32 and other", series)
		}
	})
}

func TestDiscoveryAcrossReloadAndRestart(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		const config = `worker_processes 2; events {} http { access_log off; server { listen 127.0.0.1:%d reuseport; } }`
		e := testbed.StartExporter(t)
		nginx := testbed.StartNginx(t, fmt.Sprintf(config, 8080))
		expect := func(processes, restarts float64, listener string) {
			t.Helper()
			awaitFigures(t, e, map[string]float64{
				"service_processes": processes, "service_restarts_total service=nginx": restarts,
				"listener_queue_limit": 511, "listener_queue_limit service=nginx listener=" + listener: 511,
			})
		}
		expect(3, 0, "127.0.0.1:8080")
		nginx.Reload(t, fmt.Sprintf(config, 8081))
		expect(3, 0, "127.0.0.1:8081")
		nginx.Restart(t)
		expect(3, 1, "127.0.0.1:8081")
		nginx.Signal(syscall.SIGTERM)
		awaitFigures(t, e, map[string]float64{"service_processes service=nginx": 0})
	})
}

func TestNamedServicesDownOrInAnotherNetwork(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		const listen = `s = socket.create_server(("0.0.0.0", 9000))`
		startSocketScript(t, "inside.py", listen, "unshare", "--net")
		startSocketScript(t, "outside.py", listen)
		named := testbed.StartExporter(t, "--process=down=^nothing$", "--unit=gone", `--process=inside=inside\.py`)
		scrape := named.Scrape(t)
		named.Stop()
		if err := errors.Join(
			scrape.Equals(0, "pinchpoint_service_processes", "service=down"),
			scrape.Equals(0, "pinchpoint_service_processes", "service=gone.service"),
			scrape.Equals(1, "pinchpoint_service_other_network", "service=inside"),
		); err != nil {
			t.Error(err)
		}
		wantNoFigure(t, scrape, "listener_queue_limit")
		wantNoFigure(t, scrape, "service_close_wait_connections")

		// With no flags each is a service of its own, though two have the same program and address.
		e := testbed.StartExporter(t)
		startSocketScript(t, "outside.py", listen, "unshare", "--net")
		awaitFigures(t, e, map[string]float64{
			"service_other_network": 2, "service_other_network service=inside.py": 1, "service_other_network service=outside.py:9000": 1,
			"service_processes service=outside.py": 1, "listener_queue_limit": 128, "listener_queue_limit service=outside.py": 128,
		})
	})
}

func TestSocketsWithoutPrivilege(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		const script = `s = socket.create_server(("127.0.0.1", %d)); c = socket.create_connection(s.getsockname())`
		startSocketScript(t, "theirs.py", fmt.Sprintf(script, 9000))
		startSocketScript(t, "ours.py", fmt.Sprintf(script, 9001), asOrdinaryUser("61003")...)
		awaitFigures(t, testbed.StartExporterBehind(t, asOrdinaryUser("61003"), `--process=theirs=theirs\.py`), map[string]float64{
			"service_processes service=theirs": 1, "unreadable reading=peer_connections subject=theirs": 1,
			"listener_queue_length service=unknown listener=127.0.0.1:9000": 1,
		})
		e := testbed.StartExporterBehind(t, asOrdinaryUser("61003"))
		awaitFigures(t, e, map[string]float64{
			"listener_queue_length service=unknown listener=127.0.0.1:9000": 1, "unreadable reading=listener_owners": 1,
			"listener_queue_length service=ours.py": 1, "peer_connections service=ours.py": 1,
		})
		if !strings.Contains(e.Output(), "CAP_SYS_PTRACE") {
			t.Errorf("the log has no fix:\n%s", e.Output())
		}
	})
}

func TestReloadIsNoRestartToTheWorkersUser(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		const config = `user nobody nogroup; worker_processes 2; events {} http { access_log off; server { listen 127.0.0.1:8080; } }`
		n := testbed.StartNginx(t, config)
		e := testbed.StartExporterBehind(t, asOrdinaryUser("65534"))
		want := map[string]float64{"service_processes service=nginx": 3, "service_restarts_total service=nginx": 0}
		awaitFigures(t, e, want)
		n.Reload(t, config)
		awaitFigures(t, e, want)
	})
}

func TestHiddenProcessesAreNotDeclaredDown(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startSocketScript(t, "api.py", `s = socket.create_server(("127.0.0.1", 9000))`)
		if os.Getppid() != 1 {
			t.Fatal("this is not a /proc of our own")
		}
		testbed.Run(t, "mount", "-o", "remount,hidepid=2", "/proc")
		e := testbed.StartExporterBehind(t, asOrdinaryUser("61003"), `--process=api=api\.py`)
		e.Scrape(t)
		scrape := awaitFigures(t, e, map[string]float64{"unreadable reading=processes": 1, "listener_queue_length service=unknown": 0})
		wantNoFigure(t, scrape, "service_processes")
		if hints := strings.Count(e.Output(), "view restricted"); hints != 1 {
			t.Errorf("%d hints, want 1:\n%s", hints, e.Output())
		}
	})
}

func TestUnitsAreDiscoveredEvenWithoutPrivilege(t *testing.T) {
	testbed.WithSystemd(t, func(t *testing.T) {
		testbed.StartUnit(t, "web.service", "[Service]\nExecStart=/bin/sh -c 'sleep 600 & exec python3 -m http.server -b 127.0.0.1 -d /var/empty 9000'\n")
		exporters := []*testbed.Exporter{
			testbed.StartExporter(t), testbed.StartExporter(t, "--unit=w*b"), testbed.StartExporterBehind(t, asOrdinaryUser("61003")),
		}
		for restarts := range 2 {
			for _, e := range exporters {
				awaitFigures(t, e, map[string]float64{
					"service_processes service=web.service": 2, "service_restarts_total service=web.service": float64(restarts),
					"listener_queue_length service=web.service listener=127.0.0.1:9000": 0,
				})
			}
			testbed.Run(t, "systemctl", "restart", "web.service")
		}
	}, "CGROUP_V2=1")
}

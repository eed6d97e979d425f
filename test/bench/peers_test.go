//go:build bench

package bench

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/source/nginx/accesslog"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestPeers(t *testing.T) {
	isolated(t, "workers", func(t *testing.T) {
		startFixture(t, "workers", 512)
		compareProcesses(t, 513, 513, comparison{work: "512 workers, CPU a scrape", must: 8, aim: 15})
	})
	isolated(t, "threads", func(t *testing.T) {
		startFixture(t, "threads", 2000)
		compareProcesses(t, 1, 2001, comparison{work: "2,000 threads, CPU a scrape", must: 10, aim: 18})
	})
	isolated(t, "sockets", compareSockets)
	isolated(t, "timing", costOfTiming)
	isolated(t, "timing_memory", memoryOfTiming)
	isolated(t, "log", compareLogs)
	isolated(t, "postgres", comparePostgres)
	for _, kind := range []string{"proxied", "static"} {
		isolated(t, "wrk_"+kind, func(t *testing.T) { underWrk(t, kind) })
	}
}

func (c comparison) reportCPU(t *testing.T, peer *exporter, ours, theirs cost) {
	t.Helper()
	c.ours, c.peer, c.ratio = duration(ours.cpu), peer.name+" "+duration(theirs.cpu), theirs.cpu.Seconds()/ours.cpu.Seconds()
	c.report(t)
}

func fixtureHas(processes, threads int) func(testbed.Scrape) error {
	return exactly(
		want(processes, "pinchpoint_service_processes", inFixture),
		want(threads, "pinchpoint_service_threads", inFixture),
		want(threads, "pinchpoint_thread_group_threads", inFixture),
	)
}

func compareProcesses(t *testing.T, processes, threads int, row comparison) {
	peer := startPeer(t, "process-exporter",
		exactly(want(processes, "namedprocess_namegroup_num_procs"), want(threads, "namedprocess_namegroup_num_threads")),
		"prometheus-process-exporter", "-web.listen-address="+peerAddress, "-procnames=fixture", "-gather-smaps=false")
	costs := costPerScrape(t, startPinchpoint(t, fixtureHas(processes, threads)), peer)
	row.reportCPU(t, peer, costs[0], costs[1])
}

func compareSockets(t *testing.T) {
	const sockets = 100_000
	startFixture(t, "sockets", sockets)
	peer := startPeer(t, "node_exporter", atLeast(want(sockets, "node_tcp_connection_states", "state=established")),
		"prometheus-node-exporter", "--web.listen-address="+peerAddress,
		"--collector.disable-defaults", "--collector.tcpstat", "--collector.netstat", "--collector.sockstat")
	total := atLeast(want(sockets, "pinchpoint_tcp_sockets", "state=established"))
	ends := exactly(want(sockets/2, "pinchpoint_listener_connections", inFixture), want(sockets/2, "pinchpoint_peer_connections", inFixture))
	costs := costPerScrape(t, startPinchpoint(t, func(s testbed.Scrape) error { return errors.Join(total(s), ends(s)) }), peer)
	ours, theirs := costs[0], costs[1]
	comparison{work: "100,000 sockets, CPU a scrape", must: 1.7, aim: 2.2}.reportCPU(t, peer, ours, theirs)
	comparison{
		work: "100,000 sockets, peak memory", ours: memory(ours.peak), peer: peer.name + " " + memory(theirs.peak),
		ratio: float64(theirs.peak) / float64(ours.peak), must: 3, aim: 4,
	}.report(t)
}

func compareLogs(t *testing.T) {
	const lines = 1_000_000
	log := newAccessLog(t, accesslog.Recommended, 4, 1)
	peer := startPeer(t, "mtail", log.counted("", lines),
		"mtail", "-address="+peerHost, "-port="+peerPort, "-progs=nginx.mtail", "-logs="+log.path, "-logtostderr")
	rates := log.linesPerCPUSecond(t, lines, log.follow(t, lines), peer)
	comparison{
		work: "Log lines a CPU-second, four histograms", ours: millions(rates[0]), peer: peer.name + " " + millions(rates[1]),
		ratio: rates[0] / rates[1], must: 25, aim: 50,
	}.report(t)
}

// comparePostgres runs one exporter at a time, so that the server's work can be charged to it.
func comparePostgres(t *testing.T) {
	server, sessions := startPostgres(t, 200), usualSessions()
	sessions.open(t, server.DSN("app", "shop"))
	dsn := server.DSN("monitor", "postgres")
	alone := func(e *exporter) cost {
		defer e.process.Stop()
		e.serverPID = server.PID
		return costPerScrape(t, e)[0]
	}
	peer := startPeer(t, "postgres_exporter", sessions.counted("pg_stat_activity_count", "datname=shop", " "),
		"env", "DATA_SOURCE_NAME="+dsn, "prometheus-postgres-exporter", "--web.listen-address="+peerAddress)
	theirs := alone(peer)
	counted := sessions.counted("pinchpoint_postgres_sessions", "database=shop", "_")
	ours := alone(startPinchpoint(t, counted, "--postgres.dsn="+dsn))
	comparison{work: "90 Postgres sessions, CPU a scrape with the server's", must: 2, aim: 5}.reportCPU(t, peer, ours, theirs)

	// By default Pinchpoint also watches the server's processes and sockets, which the peer does not.
	flags := []string{"--postgres.dsn=" + dsn}
	for _, name := range []string{"services", "sockets", "requests", "process", "threads", "cgroup", "systemd", "host", "nginx", "phpfpm"} {
		flags = append(flags, "--no-collector."+name)
	}
	ours = alone(startPinchpoint(t, counted, flags...))
	comparison{work: "The same, with only the Postgres collectors", must: 2, aim: 5}.reportCPU(t, peer, ours, theirs)
}

func underWrk(t *testing.T, kind string) {
	nginx := startNginx(t)
	ours := startPinchpoint(t, atLeast(want(1, "pinchpoint_nginx_requests_total")))
	wrk := testbed.Start(t, "wrk", "--threads=1", "--connections=64", "--duration=5m", "http://"+nginxAddress+"/"+kind)
	began := time.Now()
	share := costPerScrape(t, ours)[0].cpu.Seconds()
	wrk.Stop()
	elapsed := time.Since(began)

	var lines int
	testbed.Eventually(t, func() (err error) {
		lines, err = strconv.Atoi(strings.Fields(testbed.Run(t, "wc", "--lines", nginx.Path("access.log")))[0])
		return errors.Join(err, ours.scrape(t).Equals(float64(lines), "pinchpoint_nginx_requests_total"))
	})
	under := func(limit float64) string { return judged(fmt.Sprintf("under %g%%", limit), 100*share < limit) }
	work := fmt.Sprintf("nginx under wrk, %s %s requests a second", grouped(int(float64(lines)/elapsed.Seconds())/100*100), kind)
	peersTable().add(t, work, percent(share)+" of a core", "", "", under(3), under(1.5))
}

//go:build integration

package timing

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// server is a row of the table.
type server struct {
	// start runs the server, gives each trial a listener of its own, and returns the exporter's flags.
	start func(t *testing.T, trials []*trial) []string
	// key is the kind of the certificate's key, which sets the size of a handshake.
	key    string
	trials []*trial
}

func servers() map[string]server {
	golang, curl, node := client{"go", goHTTPClient}, client{"curl", curlClient}, client{"node", scriptClient("node", fixture("client.js"))}
	jvm, python := client{"java", scriptClient(java("Client")...)}, client{"python", scriptClient("/usr/bin/python3", fixture("client.py"))}
	pgx, psql, mariadb := client{"pgx", pgxClient}, client{"psql", psqlClient}, client{"mariadb", mariaDBClient}
	fastCGI, nginx := client{"go", fastCGIClient}, client{"nginx", goHTTPClient}
	resp, redisCLI := client{"go", goRedisClient}, client{"redis-cli", redisCLIClient}
	return map[string]server{
		"go": {startGo, "ec", []*trial{
			{client: node, tls: "1.3", kept: true},
			{client: golang, kept: true},
			{client: golang, ipv6: true},
			{client: golang, tls: "1.3"},
			{client: curl, tls: "1.3"},
			{client: python, tls: "1.2"},
			{client: jvm, tls: "1.3"},
		}},
		"node": {startNode, "rsa", []*trial{
			{client: node, kept: true},
			{client: curl},
			{client: golang, tls: "1.3", kept: true, ipv6: true},
			{client: node, tls: "1.3"},
			{client: python, tls: "1.3"},
			{client: curl, tls: "1.2"},
		}},
		"jvm": {startJVM, "ec", []*trial{
			{client: jvm, kept: true},
			{client: python, ipv6: true},
			{client: jvm, tls: "1.3", kept: true},
			{client: golang, tls: "1.3"},
			{client: curl, tls: "1.2", kept: true},
		}},
		"gunicorn": {startGunicorn, "ec", []*trial{
			{client: python, kept: true},
			{client: golang},
			{client: curl, tls: "1.3", kept: true},
			{client: golang, tls: "1.3"},
			{client: node, tls: "1.2"},
		}},
		// FastCGI has no TLS, so that ends at nginx.
		"phpfpm": {startPHPFPM, "ec", []*trial{
			{client: fastCGI, unix: true, kept: true},
			{client: fastCGI, unix: true},
			{client: nginx, unix: true, tls: "1.3", kept: true},
			{client: nginx, unix: true, tls: "1.3"},
			{client: nginx},
		}},
		"postgres": {startPostgres, "rsa", []*trial{
			{client: pgx, kept: true},
			{client: psql},
			{client: psql, scram: true, kept: true, ipv6: true},
			{client: pgx, scram: true},
			{client: pgx, tls: "1.3"},
			{client: pgx, tls: "1.3", scram: true, kept: true},
			{client: psql, tls: "1.3", scram: true},
			{client: pgx, tls: "1.2", scram: true},
		}},
		"mariadb": {startMariaDB, "ec", []*trial{
			{client: mariadb, kept: true, ipv6: true},
			{client: mariadb},
			{client: mariadb, tls: "1.3", kept: true},
			{client: mariadb, tls: "1.3"},
			{client: mariadb, tls: "1.2"},
		}},
		"redis": {startRedis, "ec", []*trial{
			{client: redisCLI, kept: true},
			{client: resp, ipv6: true},
			{client: resp, tls: "1.3", kept: true},
			{client: resp, tls: "1.3"},
			{client: redisCLI, tls: "1.3"},
			{client: resp, tls: "1.2"},
		}},
	}
}

// Counts are within 1% of the client's, and p50 and p99 within 10%, at the server's listener and at the client's peer.
func TestTimesEqualTheClients(t *testing.T) {
	buildFixtures(t)
	subtests := map[string]func(*testing.T){}
	for name, s := range servers() {
		subtests[name] = func(t *testing.T) { testbed.Isolate(t, s.check) }
	}
	sideBySide(t, 2, subtests)
}

func (s server) check(t *testing.T) {
	certificate := testbed.NewCertificate(t, s.key)
	for i, tr := range s.trials {
		tr.place(i, certificate)
	}
	flags := s.start(t, s.trials)
	loads := make([]load, len(s.trials))
	for i, tr := range s.trials {
		loads[i] = tr.client.prepare(t, tr, newPlan(lanes, perLane()).rotated(i))
	}
	// Every client descends from this test, or is this test.
	w := startWatcher(t, append(flags, "--process=client="+regexp.QuoteMeta(filepath.Base(os.Args[0])))...)
	w.scrape(t)
	preferOwnProcesses()

	var group errgroup.Group
	measured := make([][]sample, len(loads))
	for i, run := range loads {
		group.Go(func() (err error) {
			time.Sleep(scaled(time.Duration(i) * 100 * time.Millisecond)) // spreads the first handshakes
			measured[i], err = run()
			return err
		})
	}
	must(t, group.Wait())
	subtests := map[string]func(*testing.T){}
	for i, tr := range s.trials {
		subtests[tr.String()] = func(t *testing.T) { checkTrial(t, w, tr, measured[i]) }
	}
	sideBySide(t, len(subtests), subtests)
}

func checkTrial(t *testing.T, w *watcher, tr *trial, measured []sample) {
	if want := lanes * perLane(); len(measured) != want {
		t.Fatalf("the client measured %d of %d requests", len(measured), want)
	}
	if untimed(t, tr.listener) {
		w.expect(t, func(r reading) error { return r.admitsUntimed(tr.listener) })
		return
	}
	connections := float64(len(measured))
	if tr.kept {
		connections = lanes
	}
	times := asMeasured(measured)
	if testbed.InVM() {
		// There a client's own waits for a CPU can be a tenth of what it measures. The delays that it asked for are sure.
		times.least = slices.Sorted(slices.Values(slices.Concat(newPlan(lanes, perLane())...)))
	}
	listener, peer := []string{"service=server", "listener=" + tr.listener}, []string{"service=client", "peer=" + tr.listener}
	r := w.expect(t, func(r reading) error {
		return errors.Join(
			r.agrees(times.withSetup(measured), requestTimes, listener...), r.idle(tr.listener),
			r.agrees(times, callTimes, peer...), r.is(0, callsInFlight, peer...),
			r.within(0.99*connections, 1.01*connections, opened, peer...))
	})
	t.Logf("listener: %v; peer: %v", r.deviation(measured, requestTimes, listener...), r.deviation(measured, callTimes, peer...))
}

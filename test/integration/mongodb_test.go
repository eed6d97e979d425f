//go:build integration

package integration

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// awaitPool waits until a pool's metrics, named without "pinchpoint_pool_", have exact values.
func awaitPool(t *testing.T, e *testbed.Exporter, want map[string]float64, labels ...string) (scrape testbed.Scrape) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		scrape = e.Scrape(t)
		for name, value := range want {
			err = errors.Join(err, scrape.Equals(value, "pinchpoint_pool_"+name, labels...))
		}
		return err
	})
	return scrape
}

func awaitMongoDBSuccess(t *testing.T, e *testbed.Exporter, want float64) {
	t.Helper()
	testbed.Eventually(t, func() error {
		return e.Scrape(t).Equals(want, "pinchpoint_scrape_collector_success", "collector=mongodb")
	})
}

func runMongoCommand(t *testing.T, client *mongo.Client, command string) error {
	var parsed bson.D
	if err := bson.UnmarshalExtJSON([]byte(command), false, &parsed); err != nil {
		return err
	}
	return client.Database("admin").RunCommand(t.Context(), parsed).Err()
}

func awaitRefusals(t *testing.T, server *testbed.MongoDB, want int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got := strings.Count(server.Output(), "too many open connections"); got != want {
			return fmt.Errorf("the server logged %d refusals, want %d", got, want)
		}
		return nil
	})
}

// forEachMongoDB covers the three layouts of serverStatus.
func forEachMongoDB(t *testing.T, body func(t *testing.T, version string)) {
	for _, version := range []string{"6", "7", "8"} {
		t.Run(version, func(t *testing.T) {
			testbed.Isolate(t, func(t *testing.T) { body(t, version) })
		})
	}
}

func TestMongoDBFullBeforeTheFirstScrape(t *testing.T) {
	forEachMongoDB(t, func(t *testing.T, version string) {
		server := testbed.StartMongoDBVersion(t, version, "--maxConns=10")
		e := testbed.StartExporter(t, "--mongodb.uri="+server.URI)
		var clients []net.Conn
		for range 11 {
			conn, err := net.Dial("tcp", server.Address)
			if err != nil {
				t.Fatal(err)
			}
			clients = append(clients, conn)
		}
		full := map[string]float64{"slots_in_use": 8, "slots_idle": 0, "slots_limit": 10, "rejections_total": 3}
		idle := map[string]float64{"slots_in_use": 0, "slots_idle": 8, "slots_limit": 10, "rejections_total": 3, "acquisitions_total": 8}
		if version == "6" { // it admits one past its limit, and counts no refusals
			full = map[string]float64{"slots_in_use": 9, "slots_idle": 0, "slots_limit": 10}
			idle = map[string]float64{"slots_in_use": 0, "slots_idle": 8, "slots_limit": 10, "acquisitions_total": 9}
		}
		labels := []string{"kind=mongodb", "pool=connections", "server=" + server.Address}
		awaitPool(t, e, full, labels...)
		awaitRefusals(t, server, 11-int(full["slots_in_use"]))
		for _, conn := range clients {
			_ = conn.Close()
		}
		if resident := awaitPool(t, e, idle, labels...).Sum("pinchpoint_mongodb_resident_memory_bytes"); resident < 20<<20 || resident > 2<<30 {
			t.Errorf("resident memory is %v", resident)
		}

		server.Restart(t)
		first := e.Scrape(t)
		if version == "6" {
			wantNoFigure(t, first, "pool_rejections_total")
		} else if err := first.Equals(3, "pinchpoint_pool_rejections_total", labels...); err != nil {
			t.Errorf("the first scrape after a restart: %v", err)
		}
	})
}

func TestMongoDBTicketsAndOperations(t *testing.T) {
	forEachMongoDB(t, func(t *testing.T, version string) {
		server := testbed.StartMongoDBVersion(t, version, "--setParameter=enableTestCommands=1",
			"--setParameter=wiredTigerConcurrentReadTransactions=5", "--setParameter=wiredTigerConcurrentWriteTransactions=6")
		e := testbed.StartExporter(t, "--mongodb.uri="+server.URI)
		awaitPool(t, e, map[string]float64{"slots_in_use": 0, "slots_limit": 5, "waiters": 0}, "pool=read")

		client := server.Connect(t)
		for range 3 {
			if _, err := client.Database("shop").Collection("orders").InsertOne(t.Context(), bson.D{}); err != nil {
				t.Fatal(err)
			}
		}
		testbed.Eventually(t, func() error {
			return e.Scrape(t).Equals(3, "pinchpoint_mongodb_operations_total", "operation=write")
		})

		began := time.Now()
		for range 8 {
			go func() { _ = runMongoCommand(t, client, `{"sleep": 1, "lock": "ir", "secs": 600}`) }()
		}
		awaitPool(t, e, map[string]float64{"slots_in_use": 5, "slots_idle": 0, "slots_limit": 5, "waiters": 3}, "pool=read")
		awaitPool(t, e, map[string]float64{"slots_in_use": 0, "slots_limit": 6, "waiters": 0}, "pool=write")
		time.Sleep(time.Second)
		_ = runMongoCommand(t, client, `{"killAllSessions": []}`) // it ends its own session too
		after := awaitPool(t, e, map[string]float64{"slots_in_use": 0, "waiters": 0}, "pool=read")
		if version == "6" {
			wantNoFigure(t, after, "pool_hold_seconds_total")
			wantNoFigure(t, after, "pool_wait_seconds_total")
			return
		}
		held, waited := after.Sum("pinchpoint_pool_hold_seconds_total", "pool=read"), after.Sum("pinchpoint_pool_wait_seconds_total", "pool=read")
		if took := time.Since(began).Seconds(); held < 5 || held > 10*took || waited < 3 || waited > held {
			t.Errorf("five held and three queued, for 1 to %v s: held %v s, waited %v s", took, held, waited)
		}
	})
}

func TestMongoDBLoginFixes(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server := testbed.StartMongoDB(t, "--auth")
		err := runMongoCommand(t, server.Connect(t), `{"createUser": "root", "pwd": "root", "roles": ["root"]}`)
		admin := server.Connect(t, options.Client().SetAuth(options.Credential{Username: "root", Password: "root"}))
		if err := errors.Join(err, runMongoCommand(t, admin, `{"createUser": "watch", "pwd": "hunter2", "roles": []}`)); err != nil {
			t.Fatal(err)
		}
		start := func(login, fix string) *testbed.Exporter {
			e := testbed.StartExporter(t, "--mongodb.uri=mongodb://"+login+server.Address)
			for range 3 {
				awaitMongoDBSuccess(t, e, 0)
			}
			if out := e.Output() + e.Scrape(t).Text; strings.Count(out, fix) != 1 || strings.Contains(out, "hunter2") {
				t.Errorf("%s: want %q once, and no password:\n%s", login, fix, e.Output())
			}
			return e
		}
		start("", "createUser")
		start("watch:hunter2wrong@", "authSource")
		e := start("watch:hunter2@", `getSiblingDB(\"admin\").grantRolesToUser(\"watch\"`)
		if err := runMongoCommand(t, admin, `{"grantRolesToUser": "watch", "roles": [{"role": "clusterMonitor", "db": "admin"}]}`); err != nil {
			t.Fatal(err)
		}
		awaitMongoDBSuccess(t, e, 1)
	})
}

func TestMongoDBNamedTwiceIsReportedOnce(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server, other := testbed.StartMongoDB(t), testbed.StartMongoDB(t)
		alias := strings.Replace(server.URI, "127.0.0.1", "localhost", 1)
		e := testbed.StartExporter(t, "--mongodb.uri="+server.URI, "--mongodb.uri="+server.URI+"/shop", "--mongodb.uri="+alias, "--mongodb.uri="+other.URI)
		reportedOnce := func() error {
			s := e.Scrape(t)
			if servers := s.Select("pinchpoint_mongodb_resident_memory_bytes"); len(servers) != 2 {
				return errors.New("want two servers, got:\n" + servers.String())
			}
			return errors.Join(
				s.Equals(3, "pinchpoint_scrape_collector_success", "collector=mongodb"),
				s.Equals(0, "pinchpoint_pool_slots_in_use", "pool=connections", "server="+server.Address))
		}
		testbed.Eventually(t, reportedOnce)
		server.Restart(t)
		for range 3 {
			testbed.Eventually(t, reportedOnce)
		}
	})
}

func TestMongoDBStuckOrDown(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server := testbed.StartMongoDB(t)
		e := testbed.StartExporter(t, "--mongodb.uri="+server.URI, "--collector.timeout=1s")
		awaitMongoDBSuccess(t, e, 1)
		server.Signal(syscall.SIGSTOP)
		for range 20 {
			awaitMongoDBSuccess(t, e, 0)
		}
		server.Signal(syscall.SIGCONT)
		// Any connection beyond our first two would count as someone else's.
		awaitPool(t, e, map[string]float64{"slots_in_use": 0, "acquisitions_total": 0}, "pool=connections")

		server.Stop()
		testbed.Eventually(t, func() error {
			if pools := e.Scrape(t).Select("pinchpoint_pool_slots_limit"); len(pools) > 0 {
				return fmt.Errorf("a dead server has %v", pools)
			}
			return nil
		})
		server.Restart(t)
		awaitMongoDBSuccess(t, e, 1)
	})
}

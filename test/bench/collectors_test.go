//go:build bench

package bench

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// addedCost compares an exporter that has a collector with one that has it turned off.
// The second asks the server nothing, so all of that one's work is the collector's.
func addedCost(t *testing.T, collector string, serverPID int, verify func(testbed.Scrape) error, flags ...string) string {
	with := startPinchpoint(t, verify, flags...)
	with.serverPID = serverPID
	without := startPinchpoint(t, exactly(), append(flags, "--no-collector."+collector)...)
	costs := costPerScrape(t, with, without)
	return duration(costs[0].cpu-costs[1].cpu) + " to " + duration(costs[1].cpu)
}

func threadsCollector(t *testing.T, threads int) string {
	startFixture(t, "threads", threads)
	return addedCost(t, "threads", 0, fixtureHas(1, threads+1))
}

func phpFPMCollector(t *testing.T, workers int) string {
	// A worker that waits for a request cannot be made to wake, so these are all at rest.
	testbed.StartPHPFPM(t, fmt.Sprintf("[www]\nlisten = {{prefix}}/www.sock\npm = static\npm.max_children = %d\n", workers))
	return addedCost(t, "phpfpm", 0, exactly(want(workers, "pinchpoint_pool_slots_idle", "kind=phpfpm")))
}

func pgBouncerCollector(t *testing.T, pools int) string {
	const clients = 10
	server := testbed.StartPostgres(t)
	settings := []string{"max_client_conn = 1000", "default_pool_size = 1", "[databases]"}
	for i := range pools {
		settings = append(settings, fmt.Sprintf("shop%d = host=127.0.0.1 port=%s dbname=postgres", i, server.Port()))
	}
	bouncer := testbed.StartPgBouncer(t, server, strings.Join(settings, "\n"))
	for i := range pools * clients {
		testbed.OpenSession(t, bouncer.DSN("postgres", fmt.Sprint("shop", i/clients)), "SELECT 1")
	}
	return addedCost(t, "pgbouncer", 0, exactly(want(pools, "pinchpoint_pool_slots_limit", "kind=pgbouncer")),
		"--pgbouncer.dsn="+bouncer.DSN("pinchpoint", "pgbouncer"))
}

func statementsCollector(t *testing.T, statements int) string {
	server := startPostgres(t, statements)
	return addedCost(t, "postgres_statements", server.PID, exactly(want(statements, "pinchpoint_postgres_statement_calls_total", "database=shop")),
		"--postgres.dsn="+server.DSN("monitor", "postgres"), "--no-collector.postgres")
}

func mongoDBCollector(t *testing.T, connections int) string {
	server := testbed.StartMongoDB(t)
	for range connections {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	return addedCost(t, "mongodb", 0, atLeast(want(connections, "pinchpoint_pool_slots_in_use", "pool=connections")), "--mongodb.uri="+server.URI)
}

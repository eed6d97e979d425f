//go:build bench

package bench

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/source/nginx/accesslog"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// inFixture selects the series of the service that fixture.py is.
const inFixture = "service=fixture.py"

func startFixture(t *testing.T, shape string, count int) *testbed.Process {
	t.Helper()
	fixture := testbed.Start(t, "python3", "fixture.py", shape, strconv.Itoa(count))
	testbed.Eventually(t, func() error {
		if !strings.Contains(fixture.Output(), "ready") {
			return errors.New("the fixture is not ready")
		}
		return nil
	})
	return fixture
}

// sessionMix is how many sessions of a database do what.
type sessionMix struct{ idle, inTransaction, executing, blocked int }

func usualSessions() sessionMix {
	return sessionMix{idle: 40, inTransaction: 20, executing: 20, blocked: 10}
}

// startPostgres has a role "monitor", and a number of distinct statements in pg_stat_statements.
func startPostgres(t *testing.T, statements int) *testbed.Postgres {
	t.Helper()
	server := testbed.StartPostgres(t, "max_connections=100", "shared_preload_libraries=pg_stat_statements", "autovacuum=off")
	server.SQL(t, "postgres", "CREATE EXTENSION pg_stat_statements", "CREATE ROLE monitor LOGIN IN ROLE pg_monitor",
		"CREATE ROLE app LOGIN", "CREATE DATABASE shop OWNER app")
	session := testbed.OpenSession(t, server.DSN("app", "shop"))
	for i := range statements {
		// Statements are told apart by their shape, which here spells out i.
		operators := strings.NewReplacer("0", " + 1", "1", " - 1").Replace(strconv.FormatInt(int64(i), 2))
		session.Exec(t, "SELECT 1"+operators)
	}
	session.Close()
	return server
}

// open leaves the sessions waiting, so that the server works for its exporter alone.
func (mix sessionMix) open(t *testing.T, dsn string) {
	t.Helper()
	for range mix.idle {
		testbed.OpenSession(t, dsn)
	}
	for i := range mix.inTransaction {
		testbed.OpenSession(t, dsn, "BEGIN", fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", i))
	}
	for range mix.executing {
		testbed.OpenSession(t, dsn).Begin("SELECT pg_sleep(3600)")
	}
	for range mix.blocked {
		testbed.OpenSession(t, dsn).Begin("SELECT pg_advisory_xact_lock(0)")
	}
}

// counted expects the sessions of shop in a metric with a state label, whose words the separator joins.
func (mix sessionMix) counted(metric, database, separator string) func(testbed.Scrape) error {
	return exactly(
		want(mix.idle, metric, database, "state=idle"),
		want(mix.inTransaction, metric, database, "state="+strings.ReplaceAll("idle in transaction", " ", separator)),
		want(mix.executing+mix.blocked, metric, database, "state=active"),
	)
}

const nginxAddress = "127.0.0.1:8080"

// startNginx answers /static itself and passes /proxied on, with the log format that Pinchpoint ships.
func startNginx(t *testing.T) *testbed.Nginx {
	t.Helper()
	return testbed.StartNginx(t, `
worker_processes auto;
error_log error.log;
events { worker_connections 4096; }
http {
	log_format timed '`+accesslog.Recommended+`';
	keepalive_requests 1000000;
	upstream backend { server 127.0.0.1:8081; keepalive 64; }
	server { listen 127.0.0.1:8081; access_log off; return 200 ok; }
	server {
		listen `+nginxAddress+`;
		access_log access.log timed;
		location /static { return 200 ok; }
		location /proxied { proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; }
	}
}`)
}

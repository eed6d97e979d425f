//go:build integration

package integration

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const ourBackends = " FROM pg_stat_activity WHERE application_name = 'pinchpoint'"

func TestPostgresThatNeverAnswers(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := withShop(t, testbed.StartPostgres(t))
		pg.Signal(syscall.SIGSTOP) // the kernel still accepts for it
		exporter := watchPostgres(t, pg, "--collector.timeout=1s")
		wantOneConnectionWhileStuck(t, pg, exporter)
		pg.Signal(syscall.SIGCONT)
		healthy := map[string]float64{"scrape_collector_success collector=postgres": 1, "postgres_connection_slots_used": 1}
		awaitFigures(t, exporter, healthy)

		// A backend that stalls for longer than a scrape may take is kept.
		backend := sqlNumber(t, pg, "SELECT pid"+ourBackends)
		_ = syscall.Kill(int(backend), syscall.SIGSTOP)
		awaitFigures(t, exporter, map[string]float64{"scrape_collector_success collector=postgres": 0})
		_ = syscall.Kill(int(backend), syscall.SIGCONT)
		awaitFigures(t, exporter, healthy)

		// So is one whose query waits for a lock.
		locker := testbed.OpenSession(t, pg.DSN("postgres", "postgres"), "BEGIN", "LOCK pg_roles")
		awaitFigures(t, exporter, map[string]float64{"scrape_collector_success collector=postgres": 0})
		locker.Close()
		awaitFigures(t, exporter, healthy)
		if now := sqlNumber(t, pg, "SELECT pid"+ourBackends); now != backend {
			t.Errorf("our backend changed from %v to %v", backend, now)
		}

		// One that never answers again is replaced.
		_ = syscall.Kill(int(backend), syscall.SIGSTOP)
		awaitFigures(t, exporter, map[string]float64{"scrape_collector_success collector=postgres": 1})
		_ = syscall.Kill(int(backend), syscall.SIGCONT)

		pg.Shutdown(t)
		pg.Boot(t)
		if err := exporter.Scrape(t).Equals(1, "pinchpoint_scrape_collector_success", "collector=postgres"); err != nil {
			t.Errorf("the first scrape after a restart: %v", err)
		}
	})
}

func wantOneConnectionWhileStuck(t *testing.T, pg *testbed.Postgres, exporter *testbed.Exporter) {
	t.Helper()
	var scrapers sync.WaitGroup
	defer scrapers.Wait()
	for range 20 {
		scrapers.Go(func() {
			if err := exporter.Scrape(t).Equals(0, "pinchpoint_scrape_collector_success", "collector=postgres"); err != nil {
				t.Error(err)
			}
		})
	}
	for range 10 {
		if open := testbed.Run(t, "ss", "-Htn", "state", "established", "dst", pg.Address); strings.Contains(open, "\n") {
			t.Errorf("more than one connection:\n%s", open)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestPostgresNamedSeveralTimes(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := withShop(t, testbed.StartPostgres(t))
		bouncer := testbed.StartPgBouncer(t, pg)
		testbed.OpenSession(t, pg.DSN("app", "shop"))
		exporter := testbed.StartExporter(t,
			"--postgres.dsn="+pg.DSN("pinchpoint", "postgres"), "--postgres.dsn="+pg.DSN("pinchpoint", "shop"),
			fmt.Sprintf("--postgres.dsn=host=%s port=%s user=pinchpoint dbname=shop", pg.Dir, pg.Port()),
			"--pgbouncer.dsn="+bouncer.DSN("pinchpoint", ""),
			fmt.Sprintf("--pgbouncer.dsn=host=%s port=%s user=pinchpoint", bouncer.Dir, strings.TrimPrefix(bouncer.Address, "127.0.0.1:")))
		awaitFigures(t, exporter, map[string]float64{
			"postgres_sessions": 1, "postgres_sessions server=" + pg.Address: 1, "postgres_connection_slots_used": 2,
			"pgbouncer_clients": 1, "pgbouncer_client_limit": 100,
		})
	})
}

func TestPostgresThroughAPooler(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := withShop(t, testbed.StartPostgres(t))
		bouncer := testbed.StartPgBouncer(t, pg, "default_pool_size = 1")
		exporter := testbed.StartExporter(t, "--postgres.dsn="+bouncer.DSN("postgres", "shop"))
		awaitFigures(t, exporter, map[string]float64{"postgres_connection_limit": 97})
		left := testbed.Psql(t, bouncer.DSN("postgres", "shop"), "SHOW statement_timeout", "SELECT count(*) FROM pg_prepared_statements")
		if left != "0\n0" {
			t.Errorf("the pool's next client finds this timeout and number of prepared statements: %q", left)
		}
	})
}

func TestDatabaseLoginsAreExplainedWithoutThePassword(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := withShop(t, testbed.StartPostgres(t))
		bouncer := testbed.StartPgBouncer(t, pg)
		pg.SQL(t, "postgres", "ALTER ROLE pinchpoint PASSWORD 'hunter2'", "ALTER ROLE app PASSWORD 'other'", "REVOKE CONNECT ON DATABASE shop FROM PUBLIC")
		pg.AllowHosts(t, "host all postgres samehost trust", "host all app,pinchpoint samehost md5")
		keywords := "--postgres.dsn=host=127.0.0.1 port=" + pg.Port()
		for flag, advice := range map[string]string{
			"--postgres.dsn=postgres://pinchpoint:hunter2@" + pg.Address + "/postgres":       "slots in use",
			"--postgres.dsn=postgres://app:hunter2@" + pg.Address + "/postgres":              `\password app`,
			"--postgres.dsn=postgres://batch@" + pg.Address + "/postgres?password=hunter2":   "pg_hba.conf",
			keywords + " user=pinchpoint password=hunter2 dbname=shop":                       "GRANT CONNECT ON DATABASE shop TO pinchpoint;",
			keywords + " user=pinchpoint password=hunter2":                                   "name a database that exists",
			keywords + " user=postgres password=my hunter2=x":                                "single quotes",
			keywords + " user=app password='hunter2":                                         "--postgres.dsn: not a valid connection string",
			"--postgres.dsn=postgres://app:hunter2@" + testbed.FreeAddress(t):                "check that the server is up",
			"--postgres.dsn=postgres://pinchpoint:hunter2@" + bouncer.Address + "/pgbouncer": "give this connection string to --pgbouncer.dsn",
			"--pgbouncer.dsn=postgres://app:hunter2@" + bouncer.Address + "/pgbouncer":       "stats_users = app",
			"--pgbouncer.dsn=postgres://pinchpoint:hunter2@" + pg.Address:                    "the port of PgBouncer",
			"--pgbouncer.dsn=postgres://app:hunter2/x@" + bouncer.Address:                    "--pgbouncer.dsn: not a valid connection string",
		} {
			out, err := exec.CommandContext(t.Context(), testbed.Binary(), "check", "--log.level=debug", flag).CombinedOutput()
			text := strings.Join(strings.Fields(string(out)), " ")
			if works := advice == "slots in use"; works != (err == nil) || !strings.Contains(text, advice) || strings.Contains(text, "hunter2") {
				t.Errorf("check %s: %v; want %q and no password in:\n%s", flag, err, advice, out)
			}
		}
		exporter := testbed.StartExporter(t, "--log.level=debug", keywords+" user=app password=hunter2")
		awaitAdvice(t, exporter, "correct the password")
		if all := exporter.Scrape(t).Text + exporter.Output(); strings.Contains(all, "hunter2") {
			t.Errorf("the password is in:\n%s", all)
		}
	})
}

func TestPasswordsStayOutOfRecordingsAndReports(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := testbed.StartPostgres(t)
		t.Chdir(testbed.TempDir(t))
		working := "postgres://postgres:hunter2@" + pg.Address
		run := invoke(t, briskRun("--log.level=debug", "--record=run.om.gz", "--report=run.html",
			"--postgres.dsn="+working, "--postgres.dsn=postgres://app@127.0.0.1:1?password=hunter2", "--pgbouncer.dsn=host=127.0.0.1 port=2 password=hunter2",
			"--", "psql", working, "-c", "SELECT pg_sleep(1), 'hunter2' = ''")...).exits(t, 0)
		all := testbed.Run(t, "gunzip", "-c", "run.om.gz") + testbed.Run(t, "cat", "run.html") + run.stdout.String() + run.stderr.String()
		if !strings.Contains(all, "pinchpoint_postgres_sessions") || strings.Contains(all, "hunter2") {
			t.Errorf("want sessions and no password, got %q", regexp.MustCompile(`.{0,80}hunter2`).FindString(all))
		}
	})
}

//go:build integration

package integration

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// distinctStatements returns statements that pg_stat_statements tells apart.
func distinctStatements(count int) []string {
	statements := make([]string, count)
	for i := range statements {
		statements[i] = "SELECT id" + strings.Repeat(", n", i%70) + strings.Repeat(", id", i/70+1) + " FROM stock"
	}
	return statements
}

func TestPostgresStatements(t *testing.T) {
	settings := []string{"shared_preload_libraries=pg_stat_statements", "pg_stat_statements.max=100", "pg_stat_statements.track=all"}
	onEveryPostgres(t, settings, func(t *testing.T, pg *testbed.Postgres) {
		exporter := watchPostgres(t, pg)
		awaitAdvice(t, exporter, "CREATE EXTENSION pg_stat_statements;")
		pg.SQL(t, "postgres", `CREATE SCHEMA "Off Path"`, `CREATE EXTENSION pg_stat_statements SCHEMA "Off Path"`)
		awaitAdvice(t, watchPostgres(t, pg), `GRANT USAGE ON SCHEMA \"Off Path\" TO pinchpoint;`)
		awaitFigures(t, exporter, map[string]float64{"scrape_collector_success collector=postgres_statements": 1, "unreadable reading=postgres_statements": 1})
		pg.SQL(t, "postgres", `GRANT USAGE ON SCHEMA "Off Path" TO pinchpoint`)

		app := testbed.OpenSession(t, pg.DSN("app", "shop"), slices.Repeat([]string{"SELECT n FROM stock"}, 10)...)
		const ofShop = ` FROM "Off Path".pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'shop')`
		// Before extension 1.9, nested statements cannot be told from their callers.
		topLevel, seconds := "", "total_time"
		modern := sqlNumber(t, pg, "SHOW server_version_num") >= 140000
		if modern {
			topLevel, seconds = " AND toplevel", "total_exec_time"
		}
		calls := sqlNumber(t, pg, "SELECT sum(calls)"+ofShop+topLevel)
		read := "postgres_top_statement_calls_total database=shop queryid=" + pg.SQL(t, "postgres", "SELECT queryid"+ofShop+" AND query = 'SELECT n FROM stock'")
		const total = "postgres_statement_calls_total database=shop"
		scrape := awaitFigures(t, exporter, map[string]float64{total: calls})
		got, want := scrape.Sum("pinchpoint_postgres_statement_seconds_total", "database=shop"), sqlNumber(t, pg, "SELECT sum("+seconds+") / 1000"+ofShop+topLevel)
		if math.Abs(got-want) > 1e-9 {
			t.Errorf("%v s of statements, want %v", got, want)
		}

		const ours = "pinchpoint_postgres_statement_calls_total"
		if before, after := exporter.Scrape(t).Sum(ours), exporter.Scrape(t).Sum(ours); before != after {
			t.Errorf("scrapes alone took the calls from %v to %v", before, after)
		}

		// Where the extension records its resets, even one that is followed by more calls than before is seen.
		afterReset := 3
		if modern {
			afterReset = 15
		}
		// The test's own queries may have pushed the statement out of the top. A call brings it back.
		app.Exec(t, "SELECT n FROM stock")
		calls++
		before := exporter.Scrape(t).Sum("pinchpoint_postgres_top_statement_calls_total", strings.Fields(read)[1:]...)
		pg.SQL(t, "postgres", `SELECT "Off Path".pg_stat_statements_reset()`)
		app.Exec(t, slices.Repeat([]string{"SELECT n FROM stock"}, afterReset)...)
		calls += float64(afterReset)
		awaitFigures(t, exporter, map[string]float64{total: calls, read: before + float64(afterReset)})

		// Each batch is scraped before the next evicts some of it. The last is exact because nothing follows.
		for batch := range slices.Chunk(distinctStatements(300), 20) {
			app.Exec(t, batch...)
			now := exporter.Scrape(t).Sum(ours, "database=shop")
			if now <= calls || now > calls+20 {
				t.Fatalf("20 new statements took the calls from %v to %v", calls, now)
			}
			calls = now
		}
		if kept := sqlNumber(t, pg, "SELECT sum(calls)"+ofShop); kept > calls-100 {
			t.Errorf("the server still has %v of %v calls, so little was evicted", kept, calls)
		}

		pg.SQL(t, "postgres", `SELECT "Off Path".pg_stat_statements_reset()`)
		app.Exec(t, "SELECT pg_sleep(0.2)")
		slow := pg.SQL(t, "postgres", "SELECT queryid"+ofShop+" AND query LIKE '%sleep%'")
		scrape = exporter.Scrape(t)
		if got := scrape.Sum("pinchpoint_postgres_top_statement_seconds_total", "queryid="+slow); got < 0.2 {
			t.Errorf("the statement that has just turned slow shows %v s", got)
		}
		if series := len(scrape.Select("pinchpoint_postgres_top_statement_seconds_total")); series != 20 {
			t.Errorf("%d statements in the top, want 20", series)
		}
		if strings.Contains(scrape.Text, "stock") {
			t.Error("the metrics hold a statement's text")
		}

		pg.SQL(t, "postgres", "DROP EXTENSION pg_stat_statements")
		awaitFigures(t, exporter, map[string]float64{"scrape_collector_success collector=postgres_statements": 1, "unreadable reading=postgres_statements": 1})
	})
}

func TestPostgresStatementsOfAnOldExtensionAndASharedRole(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		pg := withShop(t, testbed.StartPostgres(t, "shared_preload_libraries=pg_stat_statements"))
		app := testbed.OpenSession(t, pg.DSN("postgres", "shop"), "CREATE EXTENSION pg_stat_statements VERSION '1.7'")
		exporter := testbed.StartExporter(t, "--postgres.dsn="+pg.DSN("postgres", "shop"))
		calls := func() float64 {
			return exporter.Scrape(t).Sum("pinchpoint_postgres_statement_calls_total", "database=shop")
		}
		for _, version := range []string{"1.7", "1.8"} {
			app.Exec(t, fmt.Sprintf("ALTER EXTENSION pg_stat_statements UPDATE TO '%s'", version))
			before := calls()
			app.Exec(t, "SELECT 1", "SELECT 2", "SELECT 3")
			if grown := calls() - before; grown != 3 {
				t.Errorf("with extension %s, 3 statements counted as %v", version, grown)
			}
		}
	})
}

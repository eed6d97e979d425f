//go:build integration

package integration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/record/loadtool"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	// loadToolDelay is long enough for the tools that print whole milliseconds.
	loadToolDelay = 12 * time.Millisecond
	// loadToolClients is how many requests a tool may leave uncounted as it ends.
	loadToolClients = 4
)

// loadToolTarget answers one request in ten with each of 503, 429 and 404, or gRPC's codes for them.
type loadToolTarget struct{ served atomic.Int64 }

func (s *loadToolTarget) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(loadToolDelay)
	turn := s.served.Add(1) % 10
	if r.Header.Get("Content-Type") == "application/grpc" {
		const unavailable, resourceExhausted, notFound = 14, 8, 5
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(map[int64]int{1: unavailable, 2: resourceExhausted, 3: notFound}[turn]))
		_, _ = w.Write(make([]byte, 5)) // an empty message
		return
	}
	if code, ok := map[int64]int{1: 503, 2: 429, 3: 404}[turn]; ok {
		w.WriteHeader(code)
	}
	_, _ = io.WriteString(w, "body")
}

// start returns the variables URL and ADDRESS, which say where it listens.
func (s *loadToolTarget) start(t *testing.T) []string {
	server := httptest.NewUnstartedServer(s)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return []string{"URL=" + server.URL + "/", "ADDRESS=" + server.Listener.Addr().String()}
}

// readLoadTool runs a shell script, and returns its summary and the seconds that it took.
func readLoadTool(t *testing.T, script string, env ...string) (loadtool.Summary, float64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	reader := loadtool.NewReader()
	var shown strings.Builder
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout = io.MultiWriter(&shown, reader)
	cmd.Stderr, cmd.WaitDelay = cmd.Stdout, time.Second
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began).Seconds()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("output of %s:\n%.8000s", script, shown.String())
		}
	})
	summary, ok := reader.Summary()
	if err != nil || !ok {
		t.Fatalf("summary found: %v; error: %v (`make deps` installs what the tests need)", ok, err)
	}
	return summary, took
}

func TestLoadToolsAgreeWithTheServer(t *testing.T) {
	dir := testbed.TempDir(t)
	k6 := testbed.CondaProgram(t, "loadtools", "k6") + " run --no-usage-report --address '' -u 4 -i 200 " +
		testbed.WriteFile(t, dir, "get.js", "import http from 'k6/http';\nexport default () => { http.get(__ENV.URL) }\n")
	locust := testbed.CondaProgram(t, "loadtools", "locust") + " --headless --exit-code-on-error 0 -u 4 -r 4 -H $URL -f " +
		testbed.WriteFile(t, dir, "get.py", locustScript)
	vegeta := fmt.Sprintf("echo GET $URL | %[1]s attack -rate 200 -duration 1s | %[1]s report", testbed.Tool(t, "go/bin/vegeta"))
	ghz := testbed.Tool(t, "go/bin/ghz") + " --insecure --call test.Target.Get -c 4 -n 200 $ADDRESS --proto " +
		testbed.WriteFile(t, dir, "get.proto", `syntax = "proto3"; package test; message None {} service Target { rpc Get(None) returns (None); }`)

	for _, c := range []struct {
		name, script string
		// Of ten requests, how many the tool shows as failed, maybe failed, and untimed.
		failed, maybe, untimed float64
		quantiles              []float64
		// inFlight is how many requests the tool may abandon.
		inFlight float64
	}{
		{"wrk", "wrk -t 1 -c 4 -d 2s --timeout 1m --latency $URL", 0, 3, 0, []float64{0.5, 0.99}, loadToolClients},
		{"hey", "hey -c 4 -n 200 $URL", 2, 0, 0, []float64{0.5, 0.95, 0.99}, 0},
		{"ab", "ab -c 4 -n 200 $URL", 0, 3, 0, []float64{0.5, 0.95, 0.99}, loadToolClients},
		{"h2load", "h2load -c 4 -n 200 $URL", 1, 2, 0, nil, 0},
		{"k6", k6, 0, 3, 0, []float64{0.5, 0.95}, 0},
		{"k6 old layout", k6 + " --summary-mode legacy --summary-trend-stats 'avg,p(99)'", 0, 3, 0, []float64{0.99}, 0},
		{"vegeta", vegeta, 2, 0, 0, []float64{0.5, 0.95, 0.99}, 0},
		{"vegeta JSON", vegeta + " -type=json", 2, 0, 0, []float64{0.5, 0.95, 0.99}, 0},
		{"ghz", ghz, 2, 0, 3, []float64{0.5, 0.95, 0.99}, 0},
		{"ghz JSON", ghz + " -O json --count-errors", 2, 0, 0, []float64{0.5, 0.95, 0.99}, 0},
		{"locust", locust, 2, 0, 0, []float64{0.5, 0.95, 0.99}, 0},
		{"locust JSON", locust + " --json 2>/dev/null", 0, 3, 0, []float64{0.5, 0.95, 0.99}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := new(loadToolTarget)
			got, took := readLoadTool(t, c.script, target.start(t)...)
			served := target.served.Load()
			if got.Tool != strings.Fields(c.name)[0] || got.Failed == nil || got.MeanSeconds == nil || len(got.Quantiles) != len(c.quantiles) {
				t.Fatalf("got %+v", got)
			}
			between := func(what string, got, least, most float64) {
				if got < least || got > most {
					t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
				}
			}
			// A last, partial round of ten has its share or fewer.
			share := func(what string, got, inTen float64) {
				rounds := float64(served / 10)
				between(what, got, rounds*inTen-c.inFlight, rounds*inTen+min(inTen, float64(served%10)))
			}
			between("requests", got.Requests, float64(served)-c.inFlight, float64(served))
			share("failed", *got.Failed, c.failed)
			share("maybe failed", got.MaybeFailed, c.maybe)
			share("untimed", got.Untimed, c.untimed)
			// A busy machine cannot break these bounds, and a wrong unit does.
			between("seconds measured", got.Requests/got.PerSecond, got.Requests*loadToolDelay.Seconds()/100, took*1.01)
			between("mean", *got.MeanSeconds, 0.9*loadToolDelay.Seconds(), took)
			for _, q := range c.quantiles {
				between(fmt.Sprint("quantile ", q), got.Quantiles[q], 0.9*loadToolDelay.Seconds(), took)
			}
		})
	}
}

// locustScript stops at a count, as Locust's own time limit includes its start.
const locustScript = `import itertools
import gevent
from locust import HttpUser, task

begun = itertools.count()

class Get(HttpUser):
    @task
    def get(self):
        if next(begun) < 200:
            self.client.get("")
            return
        if self.environment.stats.total.num_requests == 200:
            gevent.spawn(self.environment.runner.quit)
        gevent.sleep(60)
`

func TestLoadToolPgbenchAgreesWithTheServer(t *testing.T) {
	pg := testbed.StartPostgres(t)
	pg.SQL(t, "postgres", "CREATE SEQUENCE turn")
	script := testbed.WriteFile(t, testbed.TempDir(t), "turn.sql", `SELECT pg_sleep(0.012);
DO 'BEGIN IF nextval(''turn'') % 10 = 0 THEN RAISE serialization_failure; END IF; END';
`)
	got, took := readLoadTool(t, fmt.Sprintf("%s -n -c 4 -t 50 -P 10 -f %s '%s'", pg.Program("pgbench"), script, pg.DSN("postgres", "postgres")))
	served, _ := strconv.ParseFloat(pg.SQL(t, "postgres", "SELECT last_value FROM turn"), 64)
	if got.Tool != "pgbench" || got.Requests != served || got.Failed == nil || *got.Failed != served/10 || got.Untimed != served/10 {
		t.Errorf("the server saw %v transactions and failed a tenth; got %+v", served, got)
	}
	least := loadToolDelay.Seconds()
	if measured := got.Requests / got.PerSecond; measured < 49*least || measured > took {
		t.Errorf("its rate means a run of %v s, and it took %v s", measured, took)
	}
	if got.MeanSeconds == nil || *got.MeanSeconds < least || *got.MeanSeconds > took {
		t.Errorf("the mean is missing, or not between %v and %v s: %+v", least, took, got)
	}
}

func TestK6WithALayoutOfItsOwnIsStillRead(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		url := strings.TrimPrefix(new(loadToolTarget).start(t)[0], "URL=")
		script := testbed.WriteFile(t, testbed.TempDir(t), "own.js", `import http from 'k6/http';
			export default () => { http.get('`+url+`') }
			export const handleSummary = () => ({stdout: 'my own layout'})`)
		k6 := []string{testbed.CondaProgram(t, "loadtools", "k6"), "run", "--quiet", "--no-usage-report", "--address=", "-u4", "-i100", script}
		run := invoke(t, briskRun(append([]string{"--output=json", "--log.level=error", "--"}, k6...)...)...).exits(t, 0)
		if got := run.result(t).Traffic; got.Source != "k6" || got.Requests != 100 || *got.ErrorRatio != 0.3 || *got.P50Seconds < loadToolDelay.Seconds() || *got.P50Seconds > 1 {
			t.Errorf("got %+v", got)
		}
		if shown := run.stderr.String(); shown != "my own layout" {
			t.Errorf("the user saw %q", shown)
		}
	})
}

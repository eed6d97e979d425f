package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording/recordingtest"
)

// setup is a run of 32 clients against an application with a pool in front of a database.
type setup struct {
	processes, threads, pool int
	rate, failing, jitter    float64
	// latency defaults to what 32 clients in a closed loop get.
	latency float64
}

func (s setup) summarize(t *testing.T, name string) Run {
	t.Helper()
	processes, threads, pool := cmp.Or(s.processes, 1), cmp.Or(s.threads, 4), cmp.Or(s.pool, 4)
	script := &recordingtest.Script{LoadSeconds: 8}
	const labels = `{kind="pgbouncer",pool="shop",server="127.0.0.1:6432"}`
	script.Add(t, "web", fmt.Sprintf(`
		_listener_queue_limit{service="api",listener="[::]:80"} 511
		_listener_connections{service="api",listener="[::]:80",state="established"} 0 32
		_listener_connections{service="dbus",listener="unix:/run/bus",state="established"} 5
		_service_processes{service="api"} %d
		_service_threads{service="api"} %d
		_thread_group_threads{service="api",group="python",state="idle"} %d
		_thread_group_wakeups_total{service="api",group="python"} 0 900
		_nginx_log_in_totals{log="a"} 1
		_nginx_log_in_timings{log="a"} 1
		_nginx_requests_total{log="a",status="502"} 0 %v
		_nginx_request_duration_seconds_sum{log="a"} 0 %v
		_pool_slots_limit`+labels+` %d
		_pool_slots_in_use`+labels+` 0 %[6]d
		_pool_waiters`+labels+` 0 %d
		_pool_acquisitions_total`+labels+` 0 %v
		_nginx_request_duration_seconds_count{log="a"} 0 %v`,
		processes, processes*(threads+1), processes*threads, s.failing, cmp.Or(s.latency*s.rate, 32), pool, 32-pool, s.rate, s.rate+s.failing))
	script.Set("web", `_nginx_requests_total{log="a",status="200"}`, func(second int) float64 {
		if second < 1 || second > script.LoadSeconds {
			return 0
		}
		return s.rate * (1 + s.jitter*float64(second%2*2-1))
	})
	run, err := Summarize(t.Context(), name, script.Open(t, catalog.Options{}))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestConnectionsFromBeforeTheLoadAreNotItsClients(t *testing.T) {
	if settings := (setup{rate: 200}).summarize(t, "a").Settings; !slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == clientsSetting && s.Value == 32 }) {
		t.Errorf("want 32 clients in %+v", settings)
	}
}

func TestOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		a, b    setup
		want    Outcome
		changes int
	}{
		"identical runs":            {setup{rate: 200}, setup{rate: 204}, NoDifference, 0},
		"a rise in quiet runs":      {setup{rate: 200}, setup{rate: 230, threads: 8}, Gain, 1},
		"the same rise in noise":    {setup{rate: 200, jitter: 0.1}, setup{rate: 230, threads: 8, jitter: 0.1}, NoDifference, 1},
		"a fall":                    {setup{rate: 200}, setup{rate: 150, threads: 16}, Loss, 1},
		"fast failures are no gain": {setup{rate: 200}, setup{rate: 100, failing: 900}, Loss, 0},
		"a paced load got faster":   {setup{rate: 200, latency: 0.1}, setup{rate: 200, latency: 0.02}, Gain, 0},
		"a pool that was too small": {setup{rate: 200}, setup{rate: 800, pool: 16}, Gain, 1},
		"a database with no room":   {setup{rate: 200}, setup{rate: 198, pool: 32}, WaitMoved, 1},
		"two variables":             {setup{rate: 200}, setup{rate: 400, pool: 8, processes: 2}, Gain, 2},
		"no requests counted":       {setup{rate: 200}, setup{}, Unknown, 0},
	} {
		t.Run(name, func(t *testing.T) {
			result := Runs([]Run{c.a.summarize(t, "a"), c.b.summarize(t, "b")})
			if got := result.Comparisons[0]; got.Outcome != c.want || len(got.Changes) != c.changes || got.Confounded != (c.changes > 1) {
				t.Errorf("got %s: %q", got.Outcome, got.Sentences())
			}
			if _, err := json.Marshal(result); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSweepNamesTheCountPastWhichThroughputFalls(t *testing.T) {
	var runs []Run
	for _, s := range []setup{{threads: 1, rate: 100}, {threads: 2, rate: 198}, {threads: 4, rate: 200}, {threads: 16, rate: 160}} {
		runs = append(runs, s.summarize(t, fmt.Sprint("t", s.threads)))
	}
	var text strings.Builder
	if err := WriteText(&text, Runs(runs)); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{
		"Processes x threads, api 1 x 2 1 x 3 1 x 5 1 x 17",
		"Throughput a worker, api 100/s 99/s 50/s 10/s",
		"t4 to t16: a loss Changed: threads a process of api, from 5 to 17.",
		"There is no gain past 2, and throughput falls past 4.",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, text.String())
		}
	}
}

package verdict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording/recordingtest"
)

const host = `
	_host_cpus 4
	_host_cpu_busy_seconds_total 0.1 1.24
	_tcp_passive_opens_total 0 50`

// server is a service with a listener. Queued is the REST LOADED [FROM TO] of its accept queue.
func server(name, address, queued string) string {
	return fmt.Sprintf(`
		_service_processes{service=%[1]q} 1
		_service_threads{service=%[1]q} 9
		_service_fd_usage_ratio{service=%[1]q} 0.01 0.12
		_service_fd_limit{service=%[1]q} 4096
		_listener_queue_limit{service=%[1]q,listener=%[2]q} 16
		_listener_queue_length{service=%[1]q,listener=%[2]q} %[3]s`, name, address, queued)
}

func calls(from, to string) string {
	return fmt.Sprintf("\n_peer_connections{service=%q,peer=%q,state=\"established\"} 0 10", from, to)
}

func threads(name, state string) string {
	return fmt.Sprintf("\n_thread_group_threads{service=%q,group=\"pool\",state=%q} 0 8\n_thread_group_threads{service=%[1]q,group=\"rest\",state=\"idle\"} 1", name, state) +
		fmt.Sprintf("\n_listener_oldest_wait_seconds{service=%q,listener=\"[::]:8080\"} 0 0.8", name)
}

// database has ten sessions in an activity, for the seconds "FROM TO" of the load or for all of it.
func database(activity, when string) string {
	labels := `{server="localhost:5432",database="shop",activity="` + activity + `"}`
	return server("postgres", "0.0.0.0:5432", "0") +
		"\n_postgres_busy_sessions" + labels + " 0 10 " + when +
		"\n_postgres_busy_peer_sessions" + labels + " 0 10 " + when +
		"\n_postgres_busy_median_age_seconds" + labels + " 0 0.175 " + when
}

func bouncer(acquisitions string) string {
	const labels = `{kind="pgbouncer",pool="shop",server="127.0.0.1:6432"}`
	return server("pgbouncer", "127.0.0.1:6432", "0") + calls("pgbouncer", "127.0.0.1:5432") +
		"\n_pool_slots_in_use" + labels + " 0 10\n_pool_slots_limit" + labels + " 10\n_pool_waiters" + labels + " 0 18" +
		"\n_pool_acquisitions_total" + labels + " 0 " + acquisitions
}

func analyze(t testing.TB, script *recordingtest.Script, opts catalog.Options) *Result {
	t.Helper()
	result, err := Analyze(t.Context(), script.Open(t, opts), 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(result); err != nil {
		t.Fatal(err)
	}
	return result
}

func script(t testing.TB, seconds int, web string) *recordingtest.Script {
	s := &recordingtest.Script{LoadSeconds: seconds}
	s.Add(t, "web", web)
	return s
}

func summary(r *Result) []string {
	lines := []string{r.Verdict.ID}
	for _, f := range r.Findings {
		lines = append(lines, string(f.Role)+" "+f.ID)
	}
	slices.Sort(lines[1:])
	return lines
}

func TestVerdicts(t *testing.T) {
	idle, full := server("api", "[::]:8080", "0"), server("api", "[::]:8080", "0 17")
	for name, c := range map[string]struct {
		seconds int
		web, db string
		want    []string
	}{
		"load and no queue":   {web: host + idle, want: []string{None}},
		"no load":             {web: "_host_cpus 4" + idle, want: []string{Inconclusive}},
		"no sockets":          {web: host, want: []string{Inconclusive}},
		"a load too short":    {seconds: 1, web: host + idle, want: []string{Inconclusive}},
		"one odd sample":      {web: host + server("api", "[::]:8080", "0 17 4 4"), want: []string{None}},
		"most requests fail":  {web: host + idle + nginxTraffic + "\n" + `_nginx_requests_total{service="nginx",log="main",status="503"} 0 30`, want: []string{Inconclusive}},
		"a few requests fail": {web: host + idle + nginxTraffic, want: []string{None}},
		"a stuck server whose threads are hidden": {
			web: host + full, want: []string{Inconclusive, "symptom accept_queue_full"},
		},
		"blocked workers fill their accept queue": {
			web:  host + full + threads("api", "socket"),
			want: []string{"workers_blocked", "cause workers_blocked", "symptom accept_queue_full", "symptom requests_waiting"},
		},
		"slow queries spread upstream": {
			web:  host + full + threads("api", "socket") + calls("api", "127.0.0.1:6432") + bouncer("28") + database("executing", ""),
			want: []string{"slow_queries", "cause slow_queries", "symptom accept_queue_full", "symptom pool_waiters", "symptom requests_waiting", "symptom workers_blocked"},
		},
		"short holds mean a small pool": {
			web: host + bouncer("2000"), want: []string{"pool_too_small", "cause pool_too_small", "symptom pool_waiters"},
		},
		"locks win over the idle transaction that holds them": {
			web:  host + database("blocked", "") + "\n" + database("idle_in_transaction", ""),
			want: []string{"db_lock_contention", "cause db_lock_contention", "symptom idle_in_transaction"},
		},
		"a slow database does not excuse a service that never calls it": {
			web:  host + full + threads("api", "sleeping") + calls("load", "127.0.0.1:8080") + database("executing", ""),
			want: []string{"workers_blocked", "cause slow_queries", "cause workers_blocked", "symptom accept_queue_full", "symptom requests_waiting"},
		},
		"a brief cause does not excuse a long symptom": {
			seconds: 60, web: host + full + threads("api", "socket") + calls("api", "127.0.0.1:5432") + database("executing", "5 10"),
			want: []string{"workers_blocked", "cause slow_queries", "cause workers_blocked", "symptom accept_queue_full", "symptom requests_waiting"},
		},
		"the cause is on another host": {
			web: host + full + threads("api", "socket") + calls("api", "10.0.0.9:5432"), db: database("executing", ""),
			want: []string{"slow_queries", "cause slow_queries", "symptom accept_queue_full", "symptom requests_waiting", "symptom workers_blocked"},
		},
		"loopback never leads to another host": {
			web: host + full + threads("api", "socket") + calls("api", "127.0.0.1:5432") + calls("load", "127.0.0.1:8080"), db: database("executing", ""),
			want: []string{"workers_blocked", "cause slow_queries", "cause workers_blocked", "symptom accept_queue_full", "symptom requests_waiting"},
		},
		"old trouble off the load's path is only reported": {
			web:  host + idle + calls("load", "127.0.0.1:8080") + server("stuck", "[::]:9", "17"),
			want: []string{None, "symptom accept_queue_full"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := script(t, cmp.Or(c.seconds, 8), c.web)
			s.Add(t, "db", c.db)
			if diff := gocmp.Diff(c.want, summary(analyze(t, s, catalog.Options{}))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestServicesThatCallEachOtherLeaveACause(t *testing.T) {
	s := script(t, 8, host+server("api", "[::]:8080", "0 5")+threads("api", "socket")+calls("api", "10.0.0.2:8080"))
	s.Add(t, "10.0.0.2", server("auth", "[::]:8080", "0 5")+threads("auth", "socket")+calls("auth", "web:8080"))
	want := []string{"workers_blocked", "cause workers_blocked", "symptom requests_waiting", "symptom requests_waiting", "symptom workers_blocked"}
	if diff := gocmp.Diff(want, summary(analyze(t, s, catalog.Options{}))); diff != "" {
		t.Error(diff)
	}
}

const nginxTraffic = `
	_nginx_log_in_totals{service="nginx",log="main"} 1
	_nginx_log_in_timings{service="nginx",log="main"} 1
	_nginx_log_in_totals{service="nginx",log="copy"} 0
	_nginx_requests_total{service="nginx",log="main",status="200"} 0 27
	_nginx_requests_total{service="nginx",log="main",status="502"} 0 3
	_nginx_requests_total{service="nginx",log="copy",status="200"} 0 27
	_nginx_request_duration_seconds_bucket{service="nginx",log="main",le="0.5"} 0
	_nginx_request_duration_seconds_bucket{service="nginx",log="main",le="1.0"} 0 30
	_nginx_request_duration_seconds_bucket{service="nginx",log="main",le="+Inf"} 0 30`

func TestText(t *testing.T) {
	s := script(t, 30, host+nginxTraffic+server("api", "[::]:8080", "0 17")+calls("api", "127.0.0.1:6432")+bouncer("28")+database("executing", "")+`
		_postgres_top_statement_seconds_total{server="localhost:5432",database="shop",queryid="81736"} 0 9.8
		_postgres_top_statement_calls_total{server="localhost:5432",database="shop",queryid="81736"} 0 28
		_unreadable{collector="threads",reading="thread_waits",subject="api"} 1`)
	s.Set("web", `_service_close_wait_connections{service="api"}`, func(second int) float64 { return float64(min(max(second, 0), 9)) })
	var text strings.Builder
	if err := WriteText(&text, analyze(t, s, catalog.Options{}), false); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`Bottleneck: slow queries on postgres/shop (0:02 to 0:30)
  Statement 81736 took 350 ms.
  10 sessions were executing at a time.
  18 clients waited for pgbouncer/shop, whose 10 slots were all busy.
  Do:     look at query 81736 in pg_stat_statements.
  Don't:  enlarge the pool; that sends more slow queries at the database.
Symptoms:   accept queue full on [::]:8080 (api); pool waiters on pgbouncer/shop
Traffic:    30/s (nginx), p50 750 ms, p95 975 ms, p99 995 ms, 10% errors
Afterwards: CLOSE_WAIT sockets of api stayed at 9, up from 0
Ruled out:  locks, idle transactions, a small pool, leaks, descriptors (12% of 4096)
Not seen:   the database (add --postgres.dsn, with a role that has pg_monitor);
            memory pressure (boot with psi=1); processes (~pinchpoint check~ says why);
            cgroup limits (mount /sys/fs/cgroup);
            thread waits (run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH);
            application pools (add --scrape=URL); application queues (add --scrape=URL);
            sockets (~pinchpoint check~ says why); thread waits of api (see ~pinchpoint check~)
Headroom:   pool slots of pgbouncer/shop (10 of 10): reached in this run.
            cores of web (1.24 of 4): at 3.4x this load (2.4x to 4.8x), 101 requests/s.
            descriptors of api (492 of 4096): at 9.0x this load (6.2x to 13x), 270 requests/s.
            A steady load gives only baseline and plateau to go on; a ramp forecasts better.
Budget:     pgbouncer/shop has 10 slots; rate x hold time asks for 10 at the peak (it was full).
`, "~", "`")
	if diff := gocmp.Diff(want, text.String()); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownIsNotRuledOut(t *testing.T) {
	result := analyze(t, script(t, 8, host+server("api", "[::]:8080", "0")+"\n_service_processes{service=\"hidden\"} 1"), catalog.Options{})
	isDescriptors := func(r Remark) bool { return r.ID == "fd_limit" }
	if slices.ContainsFunc(result.RuledOut, isDescriptors) || !slices.ContainsFunc(result.NotSeen, isDescriptors) {
		t.Errorf("ruled out %v, not seen %v", result.RuledOut, result.NotSeen)
	}
}

func TestFailedSourceRulesNothingOutAndAsksForNoFlag(t *testing.T) {
	const readable = "\n" + `_cgroup_tasks{service="cron"} 1` + "\n" + `_cgroup_tasks_limit{service="cron"} 100`
	for name, c := range map[string]struct{ series, ruledOut, notSeen, not string }{
		"another service's cgroup": {readable + "\n" + `_unreadable{reading="cgroup_limits",subject="api"} 1`, "", "cgroup limits of api", "throttling|tasks|mount"},
		"the load's cgroup":        {readable + "\n" + `_unreadable{reading="cgroup_limits",subject="load"} 1`, "throttling", "cgroup limits of load", "mount"},
		"Postgres":                 {"\n" + `_scrape_collector_success{collector="postgres",server="db:5432"} 0`, "", "the postgres collector of db:5432", "--postgres.dsn"},
		"PgBouncer":                {"\n" + `_scrape_collector_success{collector="pgbouncer",server="db:6432"} 0`, "", "the pgbouncer collector of db:6432", "--pgbouncer.dsn"},
	} {
		result := analyze(t, script(t, 8, host+server("api", "[::]:8080", "0")+c.series), catalog.Options{})
		ruledOut, notSeen := fmt.Sprint(Texts(result.RuledOut)), fmt.Sprint(Texts(result.NotSeen))
		if !strings.Contains(ruledOut, c.ruledOut) || strings.Count(notSeen, c.notSeen) != 1 || regexp.MustCompile(c.not).MatchString(ruledOut+notSeen) {
			t.Errorf("%s: ruled out %s, not seen %s", name, ruledOut, notSeen)
		}
	}
}

func TestLoadTooShortGetsNoOtherAdvice(t *testing.T) {
	result := analyze(t, script(t, 1, host+server("api", "[::]:8080", "0")), catalog.Options{})
	if len(result.RuledOut)+len(result.NotSeen) > 0 || !strings.HasPrefix(result.Verdict.Evidence[0], "It ended after 1s") {
		t.Errorf("%q: ruled out %v, not seen %v", result.Verdict.Evidence, result.RuledOut, result.NotSeen)
	}
}

func TestTrafficOfALoadThatCameFromElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		gaveUp     string
		errorRatio float64
	}{"it hangs up as it ends": {"0 50 30 30", 0}, "clients give up on the way": {"0 50 25 25", 50.0 / (1060 + 50)}} {
		s := &recordingtest.Script{LoadSeconds: 60, Unmarked: true}
		s.Add(t, "web", host+server("api", "[::]:8080", "0")+`
			_nginx_log_in_totals{log="main"} 1
			_nginx_requests_total{log="main",status="200"} 0 100 21 30
			_nginx_requests_total{log="main",status="204"} 0 1
			_nginx_requests_total{log="main",status="499"} `+c.gaveUp)
		if got := analyze(t, s, catalog.Options{}).Traffic; got.RequestsPerSecond != 101 || *got.ErrorRatio != c.errorRatio {
			t.Errorf("%s: %v/s with %v errors", name, got.RequestsPerSecond, *got.ErrorRatio)
		}
	}
}

func TestInconclusiveNamesTheMissingSignal(t *testing.T) {
	result := analyze(t, script(t, 8, host+server("api", "[::]:8080", "0")+"\ndb_pool_active 0 10\ndb_pool_total 10\ndb_pool_pending 0 5"), catalog.Options{})
	if result.Verdict.ID != Inconclusive || !strings.Contains(result.Verdict.Do, "--postgres.dsn") {
		t.Errorf("got %+v", result.Verdict)
	}
}

func TestNamesFromTheHostStayText(t *testing.T) {
	const name = "\x1b[2J{cpu}[x]"
	s := script(t, 8, host)
	s.Set("web", `_service_fd_headroom{service="`+name+`"}`, func(int) float64 { return 0 })
	s.Set("web", `_service_fd_usage_ratio{service="`+name+`"}`, func(int) float64 { return 1 })
	var text strings.Builder
	if err := WriteText(&text, analyze(t, s, catalog.Options{}), false); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); strings.Contains(got, "\x1b") || !strings.Contains(got, "[2J{cpu}[x]") {
		t.Errorf("got %q", got)
	}
}

func TestAMisspeltMetricInARuleIsNamed(t *testing.T) {
	const rules = "groups: [{name: g, rules: [{record: app_queue_length, expr: lobby_wating}]}]"
	s := script(t, 8, host+server("game", "[::]:7777", "0")+"\nlobby_waiting 0 100\napp_queue_capacity{queue=\"lobby\"} 100")
	got := strings.Join(Texts(analyze(t, s, catalog.Options{Rules: []catalog.UserRules{{Content: []byte(rules)}}}).NotSeen), "\n")
	for _, want := range []string{"lobby_wating (--rules reads it", "capacity or rejections of lobby"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestOptionsChangeTheVerdict(t *testing.T) {
	slow := host + database("executing", "")
	const rules = "groups:\r\n- name: mine\r\n  rules:\r\n" +
		"  - record: app_queue_length\r\n    expr: lobby_waiting # players\r\n    labels: {queue: lobby}\r\n" +
		"  - record: app_queue_capacity\r\n    expr: lobby_waiting * 0 + 100\r\n    labels: {queue: lobby}\r\n" +
		"  - record: app_queue_rejections_total\r\n    expr: lobby_refused_total\r\n    labels: {queue: lobby}\r\n"
	lobby := host + server("game", "[::]:7777", "0") + "\nlobby_waiting 0 100\nlobby_refused_total 0 20"
	for name, c := range map[string]struct {
		web  string
		opts catalog.Options
		want string
	}{
		"default":        {slow, catalog.Options{}, "slow_queries"},
		"threshold":      {slow, catalog.Options{Thresholds: map[string]string{"slow_hold_seconds": "500ms"}}, None},
		"selector":       {slow, catalog.Options{Selector: `host="web"`}, "slow_queries"},
		"other selector": {slow, catalog.Options{Selector: `{host="db"}`}, Inconclusive},
		"no rules":       {lobby, catalog.Options{}, None},
		"rules":          {lobby, catalog.Options{Rules: []catalog.UserRules{{Content: []byte("\uFEFF" + rules)}}}, "queue_at_cap"},
	} {
		if got := analyze(t, script(t, 8, c.web), c.opts).Verdict.ID; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestThreadsHeldBackByAQuotaThatCannotBeSeen(t *testing.T) {
	const heldBack = `
		_service_cpu_seconds_total{service="api",mode="user"} 0 0.4
		_service_run_queue_wait_seconds_total{service="api"} 0 1.2
		_cgroup_tasks{service="api"} 9
		_unreadable{collector="cgroup",reading="cgroup_limits",subject="api"} 1`
	result := analyze(t, script(t, 10, host+server("api", "[::]:8080", "0 5")+threads("api", "lock")+heldBack), catalog.Options{})
	isThrottling := func(r Remark) bool { return r.ID == "cpu_throttled" }
	if v := result.Verdict; v.ID != Inconclusive || !strings.Contains(v.Title, "waiting for a CPU") || !strings.Contains(v.Do, "cgroup limits of api") ||
		slices.ContainsFunc(result.RuledOut, isThrottling) || !slices.ContainsFunc(result.NotSeen, isThrottling) {
		t.Errorf("%+v", result)
	}
	if !slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.ID == "workers_blocked" && f.Role == Symptom }) {
		t.Errorf("the blocked workers are no symptom: %+v", result.Findings)
	}
}

package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording/recordingtest"
)

const seconds = 20

// ramp climbs to 1 by the end of the load.
func ramp(second int) float64 {
	if second < 0 || second > seconds {
		return 0
	}
	return float64(second) / seconds
}

func steady(second int) float64 { return math.Ceil(ramp(second)) }

func scaled(load recordingtest.Level, rest, peak float64) recordingtest.Level {
	return func(second int) float64 { return rest + peak*load(second) }
}

// game is a server whose clients follow load up to 400, with a limit of 1,000 descriptors.
func game(t *testing.T, load, descriptors recordingtest.Level) *recordingtest.Script {
	s := &recordingtest.Script{LoadSeconds: seconds}
	s.Add(t, "web", `_service_fd_limit{service="game"} 1000`)
	s.Set("web", `_listener_connections{service="game",listener="[::]:7777",state="established"}`, scaled(load, 0, 400))
	s.Set("web", `_service_fd_usage_ratio{service="game"}`, func(second int) float64 { return descriptors(second) / 1000 })
	return s
}

func outlookOf(t *testing.T, s *recordingtest.Script, targetRate float64) *Outlook {
	t.Helper()
	run := s.Open(t, catalog.Options{})
	load, err := traffic.Measure(t.Context(), run, &timed.Times{})
	if err != nil {
		t.Fatal(err)
	}
	outlook, err := Analyze(t.Context(), run, load, targetRate)
	if err != nil {
		t.Fatal(err)
	}
	return outlook
}

func TestForecast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		load, descriptors recordingtest.Level
		basis             Basis
		factor            float64 // 0 for no number
	}{
		"a ramp":          {ramp, scaled(ramp, 40, 400), Ramp, 2.4},
		"a steady load":   {steady, scaled(steady, 40, 400), Steady, 2.4},
		"a limit reached": {ramp, func(s int) float64 { return min(1000, 2000*ramp(s)) }, Reached, 0.5},
		"a plateau":       {ramp, func(s int) float64 { return min(300, 600*ramp(s)) }, Ramp, 0},
		"noise":           {ramp, func(int) float64 { return 600 * random.Float64() }, Ramp, 0},
		"a leak":          {steady, scaled(ramp, 400, 400), Steady, 0},
	} {
		t.Run(name, func(t *testing.T) {
			outlook := outlookOf(t, game(t, c.load, c.descriptors), 0)
			if len(outlook.Forecast) != 1 {
				t.Fatalf("got %+v", outlook.Forecast)
			}
			l := outlook.Forecast[0]
			if l.ID != "fd_limit" || l.Subject != "game" || l.Basis != c.basis || (l.LoadFactor == nil) != (c.factor == 0) {
				t.Fatalf("got %+v: %v", l, outlook.ForecastPhrases())
			}
			if c.factor > 0 && (math.Abs(*l.LoadFactor-c.factor) > 0.03 || l.Range.Low > c.factor || l.Range.High < c.factor) {
				t.Errorf("got %v in %v, want %v", *l.LoadFactor, l.Range, c.factor)
			}
			if said := strings.Contains(strings.Join(outlook.ForecastPhrases(), ""), "only baseline and plateau"); said != (c.basis == Steady) {
				t.Errorf("got %q", outlook.ForecastPhrases())
			}
		})
	}
}

func addRequests(t *testing.T, s *recordingtest.Script, rate, inFlight recordingtest.Level) {
	s.Add(t, "web", `_nginx_log_in_totals{service="nginx",log="a"} 1
		_nginx_log_in_timings{service="nginx",log="a"} 1`)
	s.Set("web", `_nginx_requests_total{service="nginx",log="a",status="200"}`, rate)
	s.Set("web", `_nginx_request_duration_seconds_sum{service="nginx",log="a"}`, inFlight)
}

func TestLimitsAreInOrderAndEachFollowsItsOwnLoad(t *testing.T) {
	s := game(t, ramp, scaled(ramp, 0, 400))
	requests := func(second int) float64 { return math.Sqrt(ramp(second)) }
	addRequests(t, s, scaled(requests, 0, 100), scaled(requests, 0, 1))
	s.Set("web", `_service_busiest_thread_cpu_seconds_total{service="game"}`, scaled(requests, 0, 0.5))
	var got []string
	for _, l := range outlookOf(t, s, 0).Forecast {
		got = append(got, l.ID+" "+l.Driver+" "+times(*l.LoadFactor))
	}
	if want := []string{"hot_thread requests_per_second 2.0x", "fd_limit open_connections 2.5x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKnee(t *testing.T) {
	for capacity, want := range map[float64]bool{1000: true, 9000: false} {
		s := game(t, ramp, ramp)
		// Each client takes 10 ms a request until the server is full.
		addRequests(t, s, func(second int) float64 { return min(capacity, 4000*ramp(second)) }, scaled(ramp, 0, 40))
		outlook := outlookOf(t, s, 0)
		if knee := outlook.Knee; len(outlook.Curve) == 0 || (knee != nil) != want || want && math.Abs(knee.Concurrency-10) > 2 {
			t.Errorf("capacity %v: knee at %+v", capacity, knee)
		}
	}
}

func TestBudget(t *testing.T) {
	s := &recordingtest.Script{LoadSeconds: seconds}
	addRequests(t, s, scaled(steady, 0, 100), steady)
	s.Add(t, "web", `
		_listener_queue_limit{service="postgres",listener="127.0.0.1:5432"} 200
		_listener_queue_limit{service="php",listener="unix:/run/php.sock"} 511
		_postgres_connection_limit{server="localhost:5432"} 97
		_postgres_reserved_connections{server="localhost:5432"} 3
		_postgres_connection_slots_used{server="localhost:5432"} 1 41
		_postgres_busy_sessions{server="localhost:5432",database="shop",activity="executing"} 0 12
		_pool_slots_limit{kind="phpfpm",pool="www",server="unix:/run/php.sock"} 512
		_peer_connections{service="php",peer="127.0.0.1:5432",state="established"} 0 40
		_peer_processes{service="php",peer="127.0.0.1:5432"} 0 20
		_peer_max_process_connections{service="php",peer="127.0.0.1:5432"} 0 2`)
	want := []string{
		"localhost:5432: 44 of 100 slots taken or reserved; with every worker started, php 512 x 2 + 1 other + 3 reserved = 1028, which does not fit.",
		"php to localhost:5432 has 40 slots; rate x hold time asks for 12 at the peak and 120 at 1000/s. The database cannot hold that: it has room for 96.",
		"The target is 10x the peak, past the limit on connection slots of postgres/localhost:5432.",
	}
	if got := outlookOf(t, s, 1000).BudgetPhrases(); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestOpeningBurstIsNotThePeak(t *testing.T) {
	s := game(t, steady, steady)
	s.Set("web", `_pool_acquisitions_total{kind="pgbouncer",pool="shop"}`, func(second int) float64 {
		if second == 1 {
			return 200
		}
		return 10 * steady(second)
	})
	if got := outlookOf(t, s, 500).TargetFactor; got != 50 {
		t.Errorf("500/s is %v times 10/s", got)
	}
}

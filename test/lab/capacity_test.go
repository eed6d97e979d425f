//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// record runs a load under `pinchpoint run`, and returns the recording's path and the JSON.
func record(t *testing.T, name string, flags, load []string) (path, output string) {
	t.Helper()
	path = filepath.Join(resultsDir(t), name+".om.gz")
	return path, testbed.Run(t, slices.Concat([]string{testbed.Binary(), "run", "--output=json", "--record=" + path}, flags, []string{"--"}, load)...)
}

func decode[T any](t *testing.T, output string) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(output), &result); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return result
}

// clients each send one request a second.
func clients(count float64, options, target string) []string {
	return paced(fmt.Sprintf("-connections=%.0f -rate=%.0[1]f %s", count, options), target)
}

// predict ramps the load up to peak, and returns the load at which a finding is forecast.
func predict(t *testing.T, id string, flags []string, peak float64, target string) float64 {
	t.Helper()
	_, output := record(t, "ramp_"+id, flags, clients(peak, "-ramp=18s -duration=20s", target))
	for _, limit := range decode[struct {
		Forecast []struct {
			ID, Basis string
			Factor    *float64 `json:"load_factor"`
			Used      float64  `json:"peak_used"`
			Limit     float64
		}
	}](t, output).Forecast {
		if limit.ID == id && limit.Factor != nil && limit.Basis == "ramp" {
			span{0.3, 0.5}.check(t, "share of the limit that the ramp used", limit.Used/limit.Limit)
			return *limit.Factor * peak
		}
	}
	t.Fatalf("no forecast of %s from a ramp:\n%s", id, output)
	return 0
}

// driveThere finds by bisection, to within 3%, the load at which reached first holds.
func driveThere(t *testing.T, predicted, tolerance float64, reached func(load float64) bool) {
	t.Helper()
	low, high := predicted/(1+tolerance), predicted/(1-tolerance)
	if reached(low) || !reached(high) {
		t.Fatalf("WRONG FORECAST: the limit is not reached between %.0f and %.0f", low, high)
	}
	for high/low > 1.03 {
		if middle := (low + high) / 2; reached(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	t.Logf("FORECAST %.0f, reached between %.0f and %.0f", predicted, low, high)
}

func anyFailed(t *testing.T, load []string) bool {
	t.Helper()
	return !strings.Contains(testbed.Run(t, load...), " failed=0 ")
}

func TestForecast(t *testing.T) {
	alone := func(name string, body func(t *testing.T)) { scenario{name: name, alone: true}.isolate(t, body) }
	alone("descriptors", func(t *testing.T) {
		// Node closes the connections that it has no descriptor for, so its clients can tell.
		app{name: "chat.js", options: "--delay=20", behind: openFilesLimit(500)}.start(t)
		driveThere(t, predict(t, "fd_limit", nil, 180, url(appPort)), 0.15, func(load float64) bool {
			return anyFailed(t, clients(load, "-duration=2s", url(appPort)))
		})
	})
	alone("database_slots", func(t *testing.T) {
		db := startDatabase(t, "max_connections=83")
		db.startApp(t, 500, "-sql=SELECT pg_sleep(0.25)")
		proxy{}.start(t)
		driveThere(t, predict(t, "db_connection_limit", db.flags, 115, url(nginxPort)), 0.15, func(load float64) bool {
			// A pool that is still opening connections asks for more than it needs, so the load builds up first.
			return anyFailed(t, clients(load, "-ramp=3s -duration=5s", url(nginxPort)))
		})
	})
	alone("hot_thread", func(t *testing.T) {
		app{name: "leaderboard.js", options: "--compute=4"}.start(t)
		proxy{}.start(t)
		testbed.Run(t, paced("-connections=2 -duration=2s", url(nginxPort))...) // for the compiler
		predicted := predict(t, "hot_thread", nil, 75, url(nginxPort))
		most := numberAfter(t, strings.ReplaceAll(testbed.Run(t, wrk(t, 16, url(nginxPort))...), "answered=", "answered "), "answered") / loadSeconds
		t.Logf("FORECAST %.0f, reached at %.0f", predicted, most)
		if math.Abs(predicted/most-1) > 0.25 {
			t.Error("WRONG FORECAST")
		}
	})
}

type comparison struct {
	Comparisons []struct {
		Outcome string
		Changes []struct{ Name string }
	}
	Sweep *struct {
		Enough int `json:"enough_workers"`
	}
}

// compareRuns checks that each step had one of the outcomes, and changed what it should.
func compareRuns(t *testing.T, recordings []string, changed string, outcomes ...string) comparison {
	t.Helper()
	argv := append([]string{testbed.Binary(), "compare"}, recordings...)
	t.Log("\n" + testbed.Run(t, argv...))
	result := decode[comparison](t, testbed.Run(t, append(argv, "--output=json")...))
	if len(result.Comparisons) != len(recordings)-1 {
		t.Fatalf("%d comparisons of %d runs", len(result.Comparisons), len(recordings))
	}
	for _, c := range result.Comparisons {
		var names []string
		for _, change := range c.Changes {
			names = append(names, change.Name)
		}
		if !slices.Contains(outcomes, c.Outcome) || strings.Join(names, ", ") != changed {
			t.Errorf("WRONG COMPARISON: %s with a change of %q, want %v with a change of %q", c.Outcome, names, outcomes, changed)
		}
	}
	return result
}

// recordApp records one run of an application behind the proxy, and stops the application.
func recordApp(t *testing.T, name string, a app, flags []string, options ...string) string {
	t.Helper()
	defer a.start(t, options...).Stop()
	path, _ := record(t, name, flags, wrk(t, 32, url(nginxPort)))
	return path
}

func TestCompare(t *testing.T) {
	alone := func(name string, body func(t *testing.T)) { scenario{name: name, alone: true}.isolate(t, body) }
	alone("python_sweep", func(t *testing.T) {
		proxy{noKeepalive: true}.start(t)
		run := func(processes, threads int) string {
			options := fmt.Sprintf("--compute=0.005 --workers=%d --threads=%d", processes, threads)
			return recordApp(t, fmt.Sprintf("python_%dx%d", processes, threads), app{name: "pricing.py", options: options}, nil)
		}
		sweep := []string{run(1, 1), run(1, 2), run(1, 4), run(1, 16)}
		if got := compareRuns(t, sweep, "threads a process", "no_difference", "loss").Sweep; got == nil || got.Enough != 1 {
			t.Errorf("WRONG COMPARISON: the sweep is %+v, want no gain past 1", got)
		}
		compareRuns(t, []string{sweep[0], run(2, 1)}, "processes", "gain")
	})
	pools := func(t *testing.T, name, statement string, sizes ...int) (recordings []string) {
		db := startDatabase(t)
		proxy{}.start(t)
		flags := slices.Concat(db.flags, []string{"--scrape=http://" + address(adminPort) + "/metrics"})
		for i, size := range sizes {
			storefront := app{name: "storefront", options: "-admin=" + address(adminPort) + " -dsn=" + db.poolDSN(size)}
			recordings = append(recordings, recordApp(t, fmt.Sprintf("%s_%d_pool%d", name, i, size), storefront, flags, statement))
		}
		return recordings
	}
	alone("busy_database", func(t *testing.T) {
		compareRuns(t, pools(t, "busy", "-sql=SELECT count(*) FROM generate_series(1, 60000)", 4, 32), "pool size", "wait_moved")
	})
	alone("small_pool", func(t *testing.T) {
		recordings := pools(t, "small", quickStatement, 2, 2, 16)
		compareRuns(t, recordings[:2], "", "no_difference")
		compareRuns(t, recordings[1:], "pool size", "gain")
	})
}

//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/analysis/verdict"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// startLink runs one service of a chain, under its own name, and returns the file in which it notes its times.
func startLink(t *testing.T, name string, port int, settings ...string) string {
	t.Helper()
	dir := testbed.TempDir(t)
	script := testbed.WriteFile(t, dir, name, testbed.Run(t, "cat", "testdata/link.py"))
	truth := filepath.Join(dir, "truth")
	testbed.Start(t, append([]string{systemPython, script, "--port=" + strconv.Itoa(port), "--truth=" + truth}, settings...)...)
	testbed.AwaitListener(t, "127.0.0.1:"+strconv.Itoa(port))
	return truth
}

// spent is what a link measured itself: its requests, and their seconds in all, on a CPU, waiting for one, and in calls.
type spent struct{ requests, total, cpu, runQueue, calls float64 }

func readTruth(t *testing.T, path string) (sum spent) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var one spent
		if _, err := fmt.Sscan(line, &one.total, &one.cpu, &one.runQueue, &one.calls); err != nil {
			t.Fatal(err)
		}
		sum = spent{sum.requests + 1, sum.total + one.total, sum.cpu + one.cpu, sum.runQueue + one.runQueue, sum.calls + one.calls}
	}
	return sum
}

func (i *invocation) result(t *testing.T) *verdict.Result {
	t.Helper()
	var result verdict.Result
	if err := json.Unmarshal([]byte(i.stdout.String()), &result); err != nil || result.Traffic == nil {
		t.Fatalf("no traffic: %v\n%s%s", err, &i.stdout, &i.stderr)
	}
	return &result
}

// The gateway serves one request at a time, so of two clients one is always unread.
func TestTimeBudgetOfAChain(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		ledger := startLink(t, "ledger", 8003, "--sleep=0.02")
		billing := startLink(t, "billing", 8002, "--burn=0.012", "--sleep=0.004", "--call=8003")
		gateway := startLink(t, "gateway", 8001, "--serial", "--burn=0.01", "--sleep=0.02", "--call=8002", "--call=8002")
		startLink(t, "neighbour", 8004)
		testbed.Start(t, "sh", "-c", "while curl -s http://127.0.0.1:8004/; do sleep 0.05; done")
		load := []string{"--output=json", "--", "ab", "-q", "-c2", "-n50", "http://127.0.0.1:8001/"}

		for _, c := range []struct {
			name  string
			flags []string
		}{{"all watched", nil}, {"ledger unwatched", []string{"--process=gateway=/gateway ", "--process=billing=/billing "}}} {
			for _, path := range []string{gateway, billing, ledger} {
				testbed.WriteFile(t, filepath.Dir(path), "truth", "")
			}
			result := invoke(t, briskRun(append(c.flags, load...)...)...).exits(t, 0).result(t)
			g, b, l := readTruth(t, gateway), readTruth(t, billing), readTruth(t, ledger)
			if result.Traffic.Source != "ab" || result.Traffic.Requests != 50 || g.requests != 50 || len(result.Traffic.Caveats()) > 0 {
				t.Fatalf("%s: the gateway served %v: %+v", c.name, g.requests, result.Traffic)
			}
			whole := 50 * *result.Traffic.MeanSeconds
			want := map[string]float64{"gateway unread": whole - g.total, "billing unread": g.calls - b.total, "ledger unread": b.calls - l.total}
			for name, s := range map[string]spent{"gateway": g, "billing": b, "ledger": l} {
				want[name+" cpu"], want[name+" run_queue"], want[name+" inside"] = s.cpu, s.runQueue, s.total-s.cpu-s.runQueue-s.calls
			}
			if c.flags != nil {
				for _, place := range []string{"unread", "cpu", "run_queue", "inside"} {
					delete(want, "ledger "+place)
				}
				want["billing peer127.0.0.1:8003"] = b.calls
			}
			compareShares(t, c.name, result, want, whole)
		}
	})
}

func compareShares(t *testing.T, name string, result *verdict.Result, seconds map[string]float64, whole float64) {
	t.Helper()
	got, sum := map[string]float64{}, 0.0
	for _, part := range result.Time {
		key := part.Service + " " + string(part.Place) + part.Peer
		if _, expected := seconds[key]; !expected {
			t.Errorf("%s: unexpected %+v", name, part)
		}
		got[key], sum = part.Share, sum+part.Share
		if calls := map[bool]float64{false: 2}[key[0] == 'g']; math.Abs(part.Calls-calls) > 0.05 {
			t.Errorf("%s: want %v calls a request in %+v", name, calls, part)
		}
	}
	for key, want := range seconds {
		t.Logf("%s: %-28s %5.1f%%, truly %5.1f%%", name, key, 100*got[key], 100*want/whole)
		if math.Abs(got[key]-want/whole) > 0.05 {
			t.Errorf("%s: %s is over 5 points off", name, key)
		}
	}
	if math.Abs(sum-1) > 1e-6 {
		t.Errorf("%s: the shares add up to %v", name, sum)
	}
}

func TestRunTimesAServerWithNoLogAndNoMetrics(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startLink(t, "billing", 8002, "--sleep=0.05")
		startLink(t, "gateway", 8001, "--serial", "--call=8002")
		path := filepath.Join(testbed.TempDir(t), "run.om.gz")
		run := invoke(t, briskRun("--record="+path, "--", "wrk", "-t1", "-c8", "-d3s", "http://127.0.0.1:8001/")...).exits(t, 0, "Requests/sec:")
		t.Log(&run.stdout)
		for _, want := range []string{
			`Where a request's [\d.]+ m?s went\n +\d+% +[\d.]+ m?s +waiting to be read by gateway\n +\d+% +[\d.]+ ms +in billing, 1\.0 calls a request\n`,
			`Traffic: +[\d.]+/s \(wrk\), p50 [\d.]+ m?s, p95 [\d.]+ m?s, p99 [\d.]+ m?s \(kernel\), 0% errors`,
		} {
			if !regexp.MustCompile(want).MatchString(run.stdout.String()) {
				t.Errorf("no %s", want)
			}
		}

		judged := invoke(t, testbed.Binary(), "diagnose", "--output=json", path).exits(t, 0).result(t).Traffic
		var compared struct {
			Runs []struct {
				Throughput struct{ Value float64 }
				Latency    struct{ Value float64 } `json:"mean_latency_seconds"`
			}
		}
		output := invoke(t, testbed.Binary(), "compare", "--output=json", path, path).exits(t, 0).stdout.String()
		if err := json.Unmarshal([]byte(output), &compared); err != nil {
			t.Fatal(err)
		}
		if got := compared.Runs[0]; got.Throughput.Value != judged.RequestsPerSecond || got.Latency.Value != *judged.MeanSeconds {
			t.Errorf("compare has %+v, and diagnose %+v", got, judged)
		}
	})
}

func TestGatesFailWhenTheServerStopsAnswering(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startLink(t, "shop", 8001, "--answers=2000")
		gates := briskRun("--output=json", "--fail-on.p99=1s", "--fail-on.error-rate=5%", "--", "wrk", "--latency", "-t1", "-c8", "-d5s", "http://127.0.0.1:8001/")
		run := invoke(t, gates...).exits(t, 1, "--fail-on.p99 failed", "--fail-on.error-rate failed", "8 requests were still unanswered")
		if got := run.result(t).Traffic; got.Requests != 2000 || got.Unanswered != 8 {
			t.Errorf("got %+v", got)
		}
	})
}

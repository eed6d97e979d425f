package loadtool

import (
	"bytes"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func capturedNames() []string { return slices.Sorted(maps.Keys(capturedRuns())) }

func TestHowOutputArrivesChangesNothing(t *testing.T) {
	outputs := map[string]string{}
	for _, name := range capturedNames() {
		outputs[name] = captured(t, name)
	}
	noise := rapid.OneOf(
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) + "\n" }),
		rapid.SampledFrom([]string{"", "10%\r20%\r", "Summary:\n", "[\n1\n]\n", "finished in 3s\n", `{"latencies":[]}` + "\n"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		name := pick(capturedNames()...)
		output := strings.NewReplacer(
			"\n", pick("\n", "\r\n", "\x1b[0K\n\x1b[?25l"),
			": ", pick(": ", "\x1b[2m:\x1b[0m \x1b[38;5;6m"),
		).Replace(strings.TrimSpace(outputs[name]))
		output = noise.Draw(t, "before") + output + pick("", "\n"+noise.Draw(t, "after"))
		var pieces []string
		for piece := range slices.Chunk([]byte(output), rapid.IntRange(1, 5000).Draw(t, "size")) {
			pieces = append(pieces, string(piece))
		}
		if diff := difference(capturedRuns()[name], pieces...); diff != "" {
			t.Fatalf("%s: %s", name, diff)
		}
	})
}

func TestTwoRunsGiveNoSummary(t *testing.T) {
	names := capturedNames()
	for i, first := range names {
		for _, second := range []string{first, names[(i+1)%len(names)], names[(i+11)%len(names)]} {
			if s, ok := read(captured(t, first), captured(t, second)); ok {
				t.Errorf("%s and then %s gave %+v", first, second, s)
			}
		}
	}
}

func TestMuchOutputHidesNothingAndIsNotKept(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	lines, endless := bytes.Repeat([]byte(strings.Repeat("log ", 255)+"\n"), 1024), bytes.Repeat([]byte{0xff}, 1<<20)
	r, start := NewReader(), heap()
	flood := func() {
		for _, block := range [][]byte{endless, lines} {
			for range 16 {
				if n, err := r.Write(block); n != len(block) || err != nil {
					t.Fatalf("Write gave %d, %v", n, err)
				}
			}
		}
	}
	flood()
	_, _ = r.Write([]byte(captured(t, "wrk")))
	flood()
	if grown := heap() - start; grown > 8*maxKept {
		t.Errorf("it holds %d bytes", grown)
	}
	if s, _ := r.Summary(); s.Requests != 379 {
		t.Errorf("got %+v", s)
	}
	if s, ok := read(captured(t, "wrk"), string(lines), string(lines), captured(t, "wrk")); ok {
		t.Errorf("two runs far apart gave %+v", s)
	}
	if s, ok := read(captured(t, "ghz-json"), string(endless), captured(t, "ghz-json")); ok {
		t.Errorf("two runs on one long line gave %+v", s)
	}
}

func FuzzReader(f *testing.F) {
	for _, name := range capturedNames() {
		f.Add(captured(f, name))
	}
	f.Add("summary = 700 in 00:00:30 = 11.7/s Avg: 51 Min: 1 Max: 900 Err: 7 (1.00%)\n")
	f.Fuzz(func(t *testing.T, output string) {
		s, ok := read(output)
		if !ok {
			return
		}
		all := slices.AppendSeq([]float64{s.Requests, s.PerSecond, s.Requests - s.MaybeFailed, s.MaybeFailed, s.Requests - s.Untimed, s.Untimed}, maps.Values(s.Quantiles))
		for _, optional := range []*float64{s.Failed, s.MeanSeconds} {
			if optional != nil {
				all = append(all, *optional)
			}
		}
		if s.Tool == "" || slices.ContainsFunc(all, func(v float64) bool { return v < 0 || math.IsNaN(v) || math.IsInf(v, 0) }) {
			t.Fatalf("impossible figures: %+v", s)
		}
	})
}

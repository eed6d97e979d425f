package gate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/internal/analysis/gate"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/analysis/verdict"
)

func TestCheck(t *testing.T) {
	all := gate.Limits{NoFinding: true}
	if err := errors.Join(all.SetP99("250ms"), all.SetErrorRatio("1%")); err != nil {
		t.Fatal(err)
	}
	load := func(p99, errorRatio float64) *traffic.Traffic {
		return &traffic.Traffic{P99Seconds: &p99, ErrorRatio: &errorRatio}
	}
	for want, result := range map[string]verdict.Result{
		"<nil>":                          {Traffic: load(0.25, 0.01)},
		"p99 was 251ms, above 250ms":     {Traffic: load(0.251, 0)},
		"1.1% of responses":              {Traffic: load(0, 0.011)},
		"no request times were seen":     {},
		"no response statuses were seen": {Traffic: &traffic.Traffic{P99Seconds: new(0.1)}},
		"latency is incomplete, as x":    {Traffic: &traffic.Traffic{P99Seconds: new(0.1), ErrorRatio: new(0.0), LatencyIncomplete: "x"}},
		"errors are incomplete, as y":    {Traffic: &traffic.Traffic{P99Seconds: new(0.1), ErrorRatio: new(0.0), ErrorsIncomplete: "y"}},
		"fd_limit on api":                {Traffic: load(0, 0), Findings: []verdict.Finding{{ID: "fd_limit", Subject: "api"}}},
		"inconclusive":                   {Traffic: load(0, 0), Verdict: verdict.Finding{ID: verdict.Inconclusive}},
	} {
		if got := fmt.Sprint(all.Check(&result)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		if err := new(gate.Limits).Check(&result); err != nil {
			t.Errorf("with no gates: %v", err)
		}
	}
}

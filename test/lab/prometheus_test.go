//go:build lab

package lab

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// TestPrometheus has a real Prometheus watch the run. The run, its recording and
// Prometheus must give one verdict, and the alerts must agree with it.
func TestPrometheus(t *testing.T) {
	for _, s := range allScenarios() {
		if !s.alerts && s.verdict != healthy {
			continue
		}
		s.isolate(t, func(t *testing.T) {
			p := s.setUp(t)
			prometheus := startMonitoring(t, p)
			recording := filepath.Join(resultsDir(t), s.name+".prometheus.om.gz")
			from := time.Now()
			s.check(t, "run", p.run(t, "--output=json", "--record="+recording))
			to := time.Now()
			s.checkAlerts(t, prometheus)
			s.check(t, "diagnose RECORDING", testbed.Run(t, testbed.Binary(), "diagnose", "--output=json", recording))
			s.check(t, "diagnose --prometheus.url", testbed.Run(t, testbed.Binary(), "diagnose", "--output=json",
				"--prometheus.url="+prometheus.URL, "--from="+from.Format(time.RFC3339), "--to="+to.Format(time.RFC3339)))
		})
	}
}

// startMonitoring returns once Prometheus has scraped every target.
func startMonitoring(t *testing.T, p plan) *testbed.Prometheus {
	t.Helper()
	jobs := map[string][]string{"pinchpoint": {testbed.StartExporter(t, p.flags...).Address}}
	if p.scrape != "" {
		jobs["application"] = []string{p.scrape}
	}
	rules := testbed.Run(t, testbed.Binary(), "rules", "--window=4s", "--for=2s")
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusConfig{
		Jobs:      jobs,
		RuleFiles: []string{testbed.WriteFile(t, testbed.TempDir(t), "rules.yml", rules)},
	})
	prometheus.Await(t, fmt.Sprint("sum(up) == ", len(jobs)))
	return prometheus
}

func (s scenario) checkAlerts(t *testing.T, prometheus *testbed.Prometheus) {
	t.Helper()
	// Silence counts only if the rules ran, and ran without error.
	rules := testbed.ParseScrape(t, testbed.Get(t, prometheus.URL+"/metrics"))
	if rules.Sum("prometheus_rule_evaluations_total") == 0 || rules.Sum("prometheus_rule_evaluation_failures_total") > 0 {
		t.Errorf("Prometheus did not evaluate every rule:\n%s", prometheus.Output())
	}
	const everFired = `count by (alertname) (count_over_time(ALERTS{alertstate="firing",finding=~%q}[10m]))`
	fired := prometheus.Query(t, fmt.Sprintf(everFired, ".*"))
	switch {
	case s.verdict == healthy && len(fired) > 0:
		t.Errorf("FALSE ALERT:\n%v", fired)
	case s.verdict != healthy && len(prometheus.Query(t, fmt.Sprintf(everFired, s.verdict))) == 0:
		t.Errorf("NO ALERT for %s; these fired:\n%v", s.verdict, fired)
	}
}

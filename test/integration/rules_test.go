//go:build integration

package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	ruleFilePath = "../../deploy/prometheus/pinchpoint.rules.yml"
	// ruleTestEnd is past the longest `for` that follows a whole history.
	ruleTestEnd = "22m"
)

// ruleTest is one group of `promtool test rules`.
type ruleTest struct {
	Interval string              `yaml:"interval"`
	Input    []map[string]string `yaml:"input_series"`
	Checks   []map[string]any    `yaml:"promql_expr_test"`
}

// add gives a host some series, once for each instance.
func (r *ruleTest) add(series string, instances ...string) {
	for line := range strings.Lines(strings.TrimSpace(series)) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		name, labels, _ := strings.Cut(strings.TrimSuffix(fields[0], "}"), "{")
		if strings.HasPrefix(name, "_") {
			name = "pinchpoint" + name
		}
		values := fields[1]
		switch {
		case strings.HasPrefix(values, "+"):
			values = "0" + values + "x90"
		case !strings.Contains(values, "x"):
			values += "+0x90"
		}
		for _, instance := range instances {
			r.Input = append(r.Input, map[string]string{"series": fmt.Sprintf("%s{instance=%q,%s}", name, instance, labels), "values": values})
		}
	}
}

// expect checks that an expression has series, or has none.
func (r *ruleTest) expect(present bool, expr string) {
	var samples []map[string]any
	if present {
		expr, samples = "group("+expr+")", []map[string]any{{"labels": "{}", "value": 1}}
	}
	r.Checks = append(r.Checks, map[string]any{"expr": expr, "eval_time": ruleTestEnd, "exp_samples": samples})
}

func runRuleTests(t *testing.T, tests ...*ruleTest) {
	t.Helper()
	rules, err := filepath.Abs(ruleFilePath)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range tests {
		test.Interval = "15s"
	}
	file, err := yaml.Marshal(map[string]any{"rule_files": []string{rules}, "evaluation_interval": "1m", "tests": tests})
	if err != nil {
		t.Fatal(err)
	}
	testbed.Run(t, "promtool", "test", "rules", testbed.WriteFile(t, t.TempDir(), "test.yml", string(file)))
}

func defaultCatalog(t *testing.T) *catalog.Catalog {
	t.Helper()
	cat, err := catalog.New(catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

func TestRuleFileIsValid(t *testing.T) {
	testbed.Run(t, "promtool", "check", "rules", "--lint-fatal", ruleFilePath)
}

// Every case is a host of its own that two exporters watch, so this also shows
// that several hosts, and several exporters on one, break no rule.
func TestAlertsFireAndAreQuietJustBelowTheirThresholds(t *testing.T) {
	cat := defaultCatalog(t)
	fleet := &ruleTest{}
	tests := []*ruleTest{fleet}
	var covered []string
	for i, c := range alertCases() {
		covered = append(covered, "Pinchpoint"+c.alert)
		for value, fires := range map[string]bool{c.firing: true, c.quiet: false} {
			test := fleet
			if c.alone {
				test = &ruleTest{}
				tests = append(tests, test)
			}
			host := fmt.Sprintf("case%d-%t", i, fires)
			test.add(strings.ReplaceAll(c.series, "@", value), host+":1", host+":2")
			test.expect(fires, fmt.Sprintf(`ALERTS{alertname="Pinchpoint%s",alertstate="firing",host=%q}`, c.alert, host))
		}
	}
	for _, alert := range cat.Alerts() {
		if !slices.Contains(covered, alert.Name) {
			t.Errorf("%s has no case", alert.Name)
		}
	}
	for _, signal := range cat.Signals {
		inlined, err := cat.Expand(signal.Name, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		fleet.expect(false, fmt.Sprintf("abs(%[1]s - %[2]s) > 1e-9 or (%[1]s unless %[2]s) or (%[2]s unless %[1]s)", signal.Name, inlined))
	}
	runRuleTests(t, tests...)
}

func TestLibrariesJoinThePoolModel(t *testing.T) {
	test := &ruleTest{}
	for host, series := range libraryPools() {
		test.add(series, host+":8080")
		want := map[string]float64{"pool:slots_in_use:sum": 8, "pool:slots_limit:sum": 10, "pool:waiters:sum": 3}
		if host != "sql" && host != "plain" { // they count no acquisitions
			want["pool:hold_seconds:mean"], want["pool:wait_seconds:mean"] = 0.08, 0.03
		}
		for signal, value := range want {
			test.expect(true, fmt.Sprintf(`abs(%s{host=%q,server="%[2]s:8080",pool=~"p|default"} - %g) < 1e-9`, signal, host, value))
		}
	}
	test.add("tomcat_threads_busy_threads{name=\"p\"} -1\ntomcat_threads_config_max_threads{name=\"p\"} -1\ngo_sql_max_open_connections{db_name=\"p\"} 0", "unlimited:8080")
	test.expect(false, `{__name__=~"pool:slots.*",host="unlimited"}`)
	test.add(`_host_cpus{host="web-1"} 4`, "10.0.0.7:10187")
	test.add(`_host_cpus 2`, "[fd00::1]:10187")
	test.expect(true, `host:cpus:max{host="web-1"} == 4`)
	test.expect(true, `host:cpus:max{host="[fd00::1]"} == 2`)
	runRuleTests(t, test)
}

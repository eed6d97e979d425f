package testbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// PrometheusConfig says what a Prometheus scrapes and evaluates.
type PrometheusConfig struct {
	// Jobs maps a job's name to its targets, as "host:port".
	Jobs map[string][]string
	// Interval is that of both scrapes and rules. The default is one second.
	Interval  time.Duration
	RuleFiles []string
	// DataDir holds blocks to start with. By default there are none.
	DataDir string
	// Flags are added to the command line.
	Flags []string
}

// Prometheus is a running Prometheus server.
type Prometheus struct {
	*Process
	URL string
	API v1.API
}

// StartPrometheus runs Prometheus on a free port and waits until it answers
// queries. Its first scrape comes about five seconds later.
func StartPrometheus(t testing.TB, config PrometheusConfig) *Prometheus {
	t.Helper()
	dir, address := TempDir(t), FreeAddress(t)
	p := &Prometheus{URL: "http://" + address}
	p.Process = Start(t, slices.Concat([]string{
		"prometheus",
		"--config.file=" + WriteFile(t, dir, "prometheus.yml", config.file(t)),
		"--storage.tsdb.path=" + cmp.Or(config.DataDir, filepath.Join(dir, "data")),
		"--web.listen-address=" + address,
	}, config.Flags)...)
	client, err := api.NewClient(api.Config{Address: p.URL})
	if err != nil {
		t.Fatal(err)
	}
	p.API = v1.NewAPI(client)
	p.Await(t, "vector(1)")
	return p
}

// file writes the configuration as JSON, which is also YAML.
func (c PrometheusConfig) file(t testing.TB) string {
	t.Helper()
	type staticConfig struct {
		Targets []string `json:"targets"`
	}
	type scrapeConfig struct {
		Name    string         `json:"job_name"`
		Statics []staticConfig `json:"static_configs"`
	}
	interval := model.Duration(cmp.Or(c.Interval, time.Second))
	file := struct {
		Global    map[string]model.Duration `json:"global"`
		RuleFiles []string                  `json:"rule_files,omitempty"`
		Jobs      []scrapeConfig            `json:"scrape_configs,omitempty"`
	}{Global: map[string]model.Duration{"scrape_interval": interval, "evaluation_interval": interval}, RuleFiles: c.RuleFiles}
	for name, targets := range c.Jobs {
		file.Jobs = append(file.Jobs, scrapeConfig{name, []staticConfig{{targets}}})
	}
	text, err := json.Marshal(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Query evaluates an expression now. The result may be empty.
func (p *Prometheus) Query(t testing.TB, expr string) model.Vector {
	t.Helper()
	vector, err := p.query(t, expr)
	if err != nil {
		t.Fatal(err)
	}
	return vector
}

// Await waits until an expression, such as `up == 1`, has a result.
func (p *Prometheus) Await(t testing.TB, expr string) model.Vector {
	t.Helper()
	var vector model.Vector
	Eventually(t, func() (err error) {
		if vector, err = p.query(t, expr); err == nil && len(vector) == 0 {
			return fmt.Errorf("%s has no result", expr)
		}
		return err
	})
	return vector
}

func (p *Prometheus) query(t testing.TB, expr string) (model.Vector, error) {
	value, _, _, err := p.API.Query(t.Context(), expr, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", expr, err)
	}
	vector, ok := value.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("%s is a %s, not a vector", expr, value.Type())
	}
	return vector, nil
}

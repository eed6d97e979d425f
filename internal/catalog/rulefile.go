package catalog

import (
	"fmt"
	"io"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

const runbookURL = "https://github.com/pinchpoint/pinchpoint/blob/main/docs/findings.md#"

// Timing is how quickly the rules respond.
type Timing struct {
	// Window must span at least SamplesPerWindow scrapes.
	Window time.Duration
	// For is how long a finding holds before its alert fires.
	For time.Duration
}

// DefaultTiming suits a scrape interval of up to 15 seconds.
func DefaultTiming() Timing { return Timing{Window: time.Minute, For: 2 * time.Minute} }

type ruleFile struct {
	Groups []ruleGroup `yaml:"groups"`
}

type ruleGroup struct {
	Name     string            `yaml:"name"`
	Interval string            `yaml:"interval,omitempty"`
	Labels   map[string]string `yaml:"labels,omitempty"`
	Rules    []rule            `yaml:"rules"`
}

type rule struct {
	Record      string            `yaml:"record,omitempty"`
	Alert       string            `yaml:"alert,omitempty"`
	Expr        string            `yaml:"expr"`
	For         string            `yaml:"for,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

// WriteRules writes the Prometheus rule file. It is one group, so that each
// rule sees this round's values of those before it.
func (c *Catalog) WriteRules(w io.Writer, timing Timing) error {
	group := ruleGroup{Name: "pinchpoint", Interval: model.Duration(timing.Window / SamplesPerWindow).String()}
	for _, signal := range c.Signals {
		group.Rules = append(group.Rules, rule{Record: signal.Name, Expr: c.fill(signal.Expr, timing.Window)})
	}
	for _, alert := range c.Alerts() {
		labels := map[string]string{"severity": string(alert.Severity)}
		if alert.IsFinding {
			labels["finding"] = alert.Anchor
		}
		hold := time.Duration(alert.Patience) * timing.For
		if finding, _ := c.Finding(alert.Anchor); finding.Sustained {
			hold = max(hold, timing.Window)
		}
		group.Rules = append(group.Rules, rule{
			Alert: alert.Name, Expr: c.fill(alert.Expr, timing.Window), For: model.Duration(hold).String(), Labels: labels,
			Annotations: map[string]string{
				"summary":     alert.Summary,
				"description": fmt.Sprintf("%s\nConfirm: %s\n%s\n%s", alert.Meaning, alert.Confirm, alert.Do, alert.Dont),
				"runbook_url": runbookURL + alert.Anchor,
			},
		})
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(ruleFile{Groups: []ruleGroup{group}}); err != nil {
		return fmt.Errorf("writing the rules: %w", err)
	}
	return encoder.Close()
}

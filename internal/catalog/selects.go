package catalog

import (
	"regexp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// Selects reports whether any expression reads a metric, so that a recording's
// loader can skip the rest.
func (c *Catalog) Selects(metricName string) bool {
	return c.metrics[metricName] ||
		slices.ContainsFunc(c.userMetrics, func(m *labels.Matcher) bool { return m.Matches(metricName) })
}

// indexMetrics notes every word of every expression. That is a few names too
// many, and far cheaper at start-up than parsing them all.
func (c *Catalog) indexMetrics() {
	word := regexp.MustCompile(`[a-zA-Z_][\w:]*`)
	for _, expr := range c.Expressions() {
		for _, name := range word.FindAllString(expr, -1) {
			c.metrics[name] = true
		}
	}
}

// Expressions lists every expression that may be evaluated on a recording.
func (c *Catalog) Expressions() []string {
	all := append(SizingExpressions(), Load, LoadSummary, TargetsDown, UnjudgedQueues)
	for _, signal := range c.Signals {
		all = append(all, signal.Expr)
	}
	for _, finding := range c.Findings {
		all = append(all, finding.Condition, finding.Inputs, finding.Conclusive)
		for _, measure := range finding.Measures {
			all = append(all, measure.Expr)
		}
	}
	for _, resource := range c.Resources {
		all = append(all, resource.Used, resource.Limit)
	}
	for _, source := range append(LoggedTraffic(), ListenerTraffic(nil, nil), LoadCallTraffic(nil)) {
		all = append(all, source.Expressions()...)
		all = append(all, source.Times.Quantile(0.5), source.Unanswered.Quantile(0.5))
	}
	all = append(all, Timed().All()...)
	for _, level := range RestingLevels() {
		all = append(all, level.Expr)
	}
	for _, dashboard := range c.Dashboards() {
		for _, row := range dashboard.Rows {
			for _, panel := range row.Panels {
				for _, q := range panel.Queries {
					all = append(all, q.ForAllServices())
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(expr string) bool { return expr == "" })
}

package catalog

import (
	"fmt"
	"strings"
)

// Dashboard is a page of panels, for Grafana and for the report.
type Dashboard struct {
	UID, Title, Help string
	Rows             []Row
	// Fleet is set when it says nothing new about a single host.
	Fleet bool
}

// Row is a titled group of panels.
type Row struct {
	Title  string
	Panels []Panel
}

// Panel is one chart. Help is a sentence on how to read it.
type Panel struct {
	Title, Help string
	Unit        Unit
	Queries     []PanelQuery
	Kind        PanelKind
}

// PanelKind is how a panel is drawn.
type PanelKind int

// The kinds of panel.
const (
	// Graph is lines over time.
	Graph PanelKind = iota
	// WideGraph takes a row's whole width.
	WideGraph
	// Timeline has a band for each series: 1 is firing, 0 clear, and a gap unknown.
	Timeline
	// Table lists the latest values, smallest first.
	Table
)

// PanelQuery is a set of lines. Legend is a template of labels, with no alternatives.
type PanelQuery struct {
	Expr, Legend string
	Style        LineStyle
}

// LineStyle is how a query's lines are drawn.
type LineStyle int

// The line styles.
const (
	Solid LineStyle = iota
	// Limit is a dashed line that the others may reach.
	Limit
	// SecondAxis is a count, drawn against an axis of its own.
	SecondAxis
)

// chosenService narrows a query to the services chosen on a dashboard.
const chosenService = `service=~"$service"`

// ForAllServices is the query with no service chosen.
func (q PanelQuery) ForAllServices() string { return strings.ReplaceAll(q.Expr, "$service", ".*") }

// Dashboards returns the dashboards, the one for watching a load test first.
func (c *Catalog) Dashboards() []Dashboard {
	return []Dashboard{loadTestDashboard(c.Findings), serviceDashboard(), poolDashboard(), fleetDashboard()}
}

// HostsAndInstances has a series for each target, with the host that it counts as.
func HostsAndInstances() string { return "group by (host, instance) (" + withHost("up") + ")" }

func line(expr, legend string) PanelQuery { return PanelQuery{Expr: expr, Legend: legend} }
func limit(expr, legend string) PanelQuery {
	return PanelQuery{Expr: expr, Legend: legend, Style: Limit}
}

func graph(title string, unit Unit, help string, queries ...PanelQuery) Panel {
	return Panel{Title: title, Help: help, Unit: unit, Queries: queries}
}

// chosen selects a signal or a metric for the chosen services.
func chosen(name string, matchers ...string) string {
	return fmt.Sprintf("%s{%s}", name, strings.Join(append(matchers, chosenService), ", "))
}

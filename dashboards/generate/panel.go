package main

import (
	"strings"
	"time"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/prometheus/common/model"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const (
	fullWidth = 24
	// windowMarker stands in for Grafana's variable, which the PromQL parser would refuse.
	windowMarker = 77777 * time.Second
)

func buildPanel(cat *catalog.Catalog, panel catalog.Panel, id uint32) (cog.Builder[dashboard.Panel], error) {
	var targets []cog.Builder[variants.Dataquery]
	for i, q := range panel.Queries {
		expr, err := cat.Expand(q.Expr, windowMarker)
		if err != nil {
			return nil, err
		}
		expr = strings.ReplaceAll(expr, "["+model.Duration(windowMarker).String()+"]", "[$__rate_interval]")
		target := prometheus.NewDataqueryBuilder().Datasource(chosenSource()).RefId(refID(i)).EditorMode(prometheus.QueryEditorModeCode).Expr(expr)
		if panel.Kind == catalog.Table {
			target.Instant().Format(prometheus.PromQueryFormatTable)
		} else {
			target.Range().LegendFormat(legend(panel, q))
		}
		targets = append(targets, target)
	}
	switch panel.Kind {
	case catalog.Timeline:
		return timeline(panel).Id(id).Title(panel.Title).Description(panel.Help).Datasource(chosenSource()).Targets(targets), nil
	case catalog.Table:
		return headroomTable(panel).Id(id).Title(panel.Title).Description(panel.Help).Datasource(chosenSource()).Targets(targets), nil
	default:
		return graph(panel).Id(id).Title(panel.Title).Description(panel.Help).Datasource(chosenSource()).Targets(targets), nil
	}
}

func refID(i int) string { return strings.Repeat("A", i/26) + string(rune('A'+i%26)) }

func legend(panel catalog.Panel, q catalog.PanelQuery) string {
	text := q.Legend
	if panel.Kind != catalog.Timeline && !strings.Contains(text, "{host}") {
		text += " @{host}"
	}
	return strings.NewReplacer("{", "{{", "}", "}}").Replace(text)
}

func grafanaUnit(unit catalog.Unit) string {
	switch unit {
	case catalog.Seconds:
		return "s"
	case catalog.Ratio:
		return "percentunit"
	case catalog.PerSecond:
		return "cps"
	case catalog.Bytes:
		return "bytes"
	case catalog.Cores:
		return "suffix: cores"
	default:
		return "short"
	}
}

func graph(panel catalog.Panel) *timeseries.PanelBuilder {
	builder := timeseries.NewPanelBuilder().Span(fullWidth / 3).Height(8).Unit(grafanaUnit(panel.Unit)).Min(0).
		LineWidth(2).ShowPoints(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if panel.Kind == catalog.WideGraph {
		builder.Span(fullWidth)
	}
	if panel.Unit == catalog.Ratio {
		builder.AxisSoftMax(1)
	}
	for i, q := range panel.Queries {
		switch q.Style {
		case catalog.Limit:
			builder.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{
				{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{10, 10}}},
				{Id: "custom.lineWidth", Value: 1},
			})
		case catalog.SecondAxis:
			builder.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{
				{Id: "custom.axisPlacement", Value: common.AxisPlacementRight},
				{Id: "custom.fillOpacity", Value: 20},
				{Id: "unit", Value: grafanaUnit(catalog.Count)},
			})
		case catalog.Solid:
		}
	}
	return builder
}

func timeline(panel catalog.Panel) *statetimeline.PanelBuilder {
	states := dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: map[string]dashboard.ValueMappingResult{
		"0": {Text: new("clear"), Color: new("green")},
		"1": {Text: new("firing"), Color: new("red")},
	}}
	return statetimeline.NewPanelBuilder().Span(fullWidth).Height(12).Unit(grafanaUnit(panel.Unit)).
		ShowValue(common.VisibilityModeNever).MergeValues(true).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed)).
		Mappings([]dashboard.ValueMapping{{ValueMap: &states}}).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone))
}

// organizeOptions are those of Grafana's "organize fields" transformation.
type organizeOptions struct {
	Exclude map[string]bool   `json:"excludeByName"`
	Rename  map[string]string `json:"renameByName"`
}

func headroomTable(panel catalog.Panel) *table.PanelBuilder {
	const column = "headroom"
	return table.NewPanelBuilder().Span(fullWidth / 2).Height(14).Unit(grafanaUnit(panel.Unit)).Filterable(true).
		Footer(common.NewTableFooterOptionsBuilder().Show(false).Reducer([]string{"min"})).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organizeOptions{
			Exclude: map[string]bool{"Time": true}, Rename: map[string]string{"Value": column},
		}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(column).Desc(false)})
}

package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const (
	tag = "pinchpoint"
	// grafana10Schema makes Grafana 10 accept the file, and later versions migrate it.
	grafana10Schema = 38
)

func chosenSource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func buildDashboard(cat *catalog.Catalog, page catalog.Dashboard) (dashboard.Dashboard, error) {
	targets := catalog.HostsAndInstances()
	builder := dashboard.NewDashboardBuilder("Pinchpoint / " + page.Title)
	builder.Uid(page.UID).Description(page.Help).Tags([]string{tag})
	builder.Tooltip(dashboard.DashboardCursorSyncCrosshair).Time("now-15m", "now").Refresh("10s")
	builder.Link(dashboard.NewDashboardLinkBuilder("Pinchpoint").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{tag}).IncludeVars(true).KeepTime(true))
	builder.WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"))
	builder.WithVariable(variable("host", "query_result("+targets+" and on (instance) pinchpoint_scrape_collector_success)").
		Label("Host").Regex(`/host="([^"]+)"/`).AllValue(".*"))
	// A host is computed from two labels, so queries select its targets instead. That keeps them cheap in a fleet.
	builder.WithVariable(variable("instance", fmt.Sprintf(`query_result(label_replace(%s, "chosen", "$1", "host", "($host)"))`, targets)).
		Regex(`/chosen=.*instance="([^"]+)"/`).Hide(dashboard.VariableHideHideVariable))
	builder.WithVariable(variable("service", `label_values(pinchpoint_service_processes{instance=~"$instance"}, service)`).
		Label("Service").AllValue(".*"))

	id := uint32(0)
	for _, row := range page.Rows {
		id++
		builder.WithRow(dashboard.NewRowBuilder(row.Title).Id(id))
		for _, panel := range row.Panels {
			id++
			built, err := buildPanel(cat, panel, id)
			if err != nil {
				return dashboard.Dashboard{}, fmt.Errorf("%s: %w", panel.Title, err)
			}
			builder.WithPanel(built)
		}
	}
	built, err := builder.Build()
	built.SchemaVersion = grafana10Schema
	return built, err
}

func variable(name, query string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Datasource(chosenSource()).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).
		Current(dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")}})
}

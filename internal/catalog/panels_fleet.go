package catalog

func fleetDashboard() Dashboard {
	return Dashboard{
		UID: "pinchpoint-fleet", Title: "Fleet", Fleet: true,
		Help: "Every host and service, sorted by least headroom.",
		Rows: []Row{
			{"Headroom", []Panel{
				{
					Title: "Least headroom of each service", Kind: Table, Unit: Ratio,
					Help:    "Each service's tightest limit; the top row gives out first.",
					Queries: []PanelQuery{line("sort(1 - topk by (host, service) (1, "+chosen(UsageSignal, `service!=""`)+"))", "")},
				},
				{
					Title: "Headroom of hosts, pools and databases", Kind: Table, Unit: Ratio,
					Help:    "The share that is left of each limit that belongs to no one service.",
					Queries: []PanelQuery{line("sort(1 - "+UsageSignal+`{service=""})`, "")},
				},
			}},
			{"Over time", []Panel{
				graph("Tightest limit of each host", Ratio, "A line that climbs at steady load is a leak; one that follows the load shows how much more fits.",
					line("max by (host) ("+UsageSignal+")", "{host}")),
				graph("Waiting requests of each host", Count, "Any host above zero has a queue: open the Load test dashboard for it.",
					line("sum by (host) ("+chosen("listener:unread:median")+")", "{host}")),
				graph("Blind spots", Count, "Collectors that fail and readings that are missing; their findings cannot fire.",
					line("count by (host) ("+Blind+") or 0 * host:cpus:max", "{host}")),
			}},
		},
	}
}

package catalog

func poolDashboard() Dashboard {
	return Dashboard{
		UID: "pinchpoint-pools", Title: "Pools and database",
		Help: "Whether a pool is too small, or its slots are held too long, and by what.",
		Rows: []Row{
			{"Pools", []Panel{
				poolSlotsPanel(), poolWaitersPanel(), poolTimesPanel(), poolRatesPanel(),
				graph("Connections to each peer", Count, "What each service holds in all; against a database this is processes times their pools.",
					line(chosen("peer:connections:sum"), "{service} to {peer}")),
				graph("Pool multiplication", Count, "Processes that hold connections to a peer, and the most that one holds; their product is what the peer must allow.",
					line(chosen("peer:processes:max"), "{service} processes to {peer}"), line(chosen("peer:process_connections:max"), "{service} each to {peer}")),
			}},
			{"Database", []Panel{
				databaseSlotsPanel(),
				graph("Sessions by state", Count, "Many idle sessions mean pools larger than the work; unknown means that our role lacks pg_monitor.",
					line("database:sessions:sum", "{database} {state}")),
				busySessionsPanel(), statementTimePanel(),
				graph("Top statements", Count, "Sessions that each queryid keeps busy on average; look the highest up in pg_stat_statements.",
					line("statement:seconds:rate > 0", "{database} {queryid}")),
				graph("Transactions", PerSecond, "Throughput that stays flat as sessions are added means that the database is the limit.",
					line("database:transactions:rate", "{database}")),
			}},
		},
	}
}

func poolWaitersPanel() Panel {
	return graph("Pool waiters", Count, "Clients that wait for a slot; the hold time tells whether the pool or what it guards is at fault.",
		line("pool:waiters:sum", poolLegend))
}

func poolTimesPanel() Panel {
	return graph("Waiting against holding", Seconds, "Long waits with short holds need a bigger pool; long holds need faster work, and a bigger pool makes them worse.",
		line("pool:wait_seconds:mean", "wait "+poolLegend), line("pool:hold_seconds:mean", "hold "+poolLegend))
}

func poolRatesPanel() Panel {
	return graph("Pool throughput", PerSecond, "A full pool cannot serve more than its size divided by the hold time.",
		line("pool:acquisitions:rate", poolLegend), line("pool:rejections:rate", poolLegend+" rejected"))
}

func busySessionsPanel() Panel {
	return graph("What sessions are doing", Count, "Executing points at queries, blocked at locks, and idle_in_transaction at the application.",
		line("database:busy_sessions:median", "{database} {activity}"))
}

func statementTimePanel() Panel {
	return graph("Time in the database", Seconds, "Service time: the mean statement, and the age of the median busy session, which is about half its whole time.",
		line("database:statement_seconds:mean", "{database} statement"),
		line("database:busy_age_seconds:avg > 0", "{database} age {activity}"),
		line("mongodb:operation_seconds:mean", "mongodb {server}"))
}

func databaseSlotsPanel() Panel {
	const legend = "{kind} {server} {database}{user}"
	slots := databaseSlotsResource()
	return graph("Connection slots", Count, "At the dashed limit the database refuses new sessions.", line(slots.Used, legend), limit(slots.Limit, legend+" limit"))
}

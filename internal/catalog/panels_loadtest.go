package catalog

import "fmt"

const poolLegend = "{kind}/{pool}"

func loadTestDashboard(findings []Finding) Dashboard {
	return Dashboard{
		UID: "pinchpoint-load-test", Title: "Load test",
		Help: "Where requests wait, in the order that they pass the stages.",
		Rows: []Row{
			{"Attempts, queues and pools", []Panel{attemptsPanel(), queuesPanel(), poolSlotsPanel(), overlayPanel(), findingsPanel(findings)}},
			{"Client", clientPanels()},
			{"Accept queue", acceptPanels()},
			{"nginx", nginxPanels()},
			{"Process", []Panel{hostCPUPanel(), serviceCPUPanel(), descriptorUsePanel()}},
			{"Thread", []Panel{busiestThreadPanel(), blockedThreadsPanel(), runQueuePanel()}},
			{"Queue", applicationQueuePanels()},
			{"Pool", []Panel{poolWaitersPanel(), poolTimesPanel(), poolRatesPanel()}},
			{"Database", []Panel{busySessionsPanel(), statementTimePanel(), databaseSlotsPanel()}},
		},
	}
}

func attemptsPanel() Panel {
	return graph("Connection attempts", PerSecond,
		"Handshakes accepted and handshake packets dropped; true attempts lie between the first and their sum.",
		line("host:connections_accepted:rate", "accepted"), line("host:handshakes_dropped:rate", "dropped"))
}

func queuesPanel() Panel {
	return graph("Queues", Count, "Work that waits at each stage; the line that rises first is nearest the cause.",
		line(chosen("listener:queue_length:max"), "to be accepted {listener}"),
		line(chosen("listener:unread:median"), "unread {listener}"),
		line("queue:length:sum", "queue {queue}"),
		line("pool:waiters:sum", "for "+poolLegend))
}

func poolSlotsPanel() Panel {
	return graph("Pool slots", Count, "Slots in use against the dashed limit; a pool at its limit is a fault only if clients wait for it.",
		line("pool:slots_in_use:sum", poolLegend), limit("pool:slots_limit:sum", poolLegend+" limit"))
}

func overlayPanel() Panel {
	sum := func(signals ...string) string {
		for i, signal := range signals {
			signals[i] = setLabel("sum by (host) ("+signal+")", "part", signal)
		}
		return "sum by (host) (" + anyOf(signals...) + ")"
	}
	return Panel{
		Title: "Queue length and rejections over attempts", Kind: WideGraph, Unit: PerSecond,
		Help: "A queue that goes flat while rejections climb with attempts is at its cap, not calm.",
		Queries: []PanelQuery{
			line("host:connections_accepted:rate + host:handshakes_dropped:rate", "attempts"),
			line(sum("host:handshakes_dropped:rate", "queue:rejections:rate", "pool:rejections:rate"), "rejections"),
			{Expr: sum("listener:queue_length:max", "queue:length:sum", `pool:waiters:sum{kind!="phpfpm"}`), Legend: "queue length", Style: SecondAxis},
		},
	}
}

func findingsPanel(findings []Finding) Panel {
	panel := Panel{
		Title: "Findings", Kind: Timeline, Unit: Count,
		Help: "Red is firing, green is clear, and a gap or a missing band means that it could not be judged.",
	}
	for _, f := range findings {
		panel.Queries = append(panel.Queries, line(fmt.Sprintf("group(%s) or 0 * group(%s)", f.Condition, f.Inputs), f.Title))
	}
	return panel
}

func clientPanels() []Panel {
	return []Panel{
		graph("Open connections", Count, "Connections are not requests: many idle ones cost only descriptors.",
			line(chosen("service:inbound_connections:sum"), "{service}"), line(chosen("service:active_connections:sum"), "{service} active")),
		graph("Time on the client's side", Seconds, "Round-trip time, and request time that was not upstream time; when these are high, the servers are not the cause.",
			line(chosen("listener:client_rtt_seconds:median"), "round trip {listener}"), line(chosen("nginx:overhead_seconds:mean"), "beyond upstream {service}")),
		graph("Probe phases", Seconds, "A blackbox probe from outside: slow connects mean a full accept queue, and slow processing (first byte) a slow server.",
			line("probe:phase_seconds:max", "{phase} {probe}")),
	}
}

func acceptPanels() []Panel {
	return []Panel{
		graph("Accept queue", Count, "Connections that wait to be accepted; above the dashed backlog, handshakes are dropped.",
			line(chosen("listener:queue_length:max"), "{listener}"), limit(chosen("listener:queue_limit:max")+" and "+chosen("listener:queue_length:max")+" > 0", "{listener} backlog")),
		graph("Oldest waiting request", Seconds, "Waiting time before the server has even read the request; its own latency figures leave this out.",
			line(chosen("listener:oldest_wait_seconds:median"), "{listener}")),
		graph("Kernel tables", Ratio, "Ephemeral ports towards the worst destination, and the conntrack table; at 100% new connections fail.",
			line(UsageSignal+`{resource=~"ports|conntrack"}`, "{resource} {subject}")),
	}
}

func nginxPanels() []Panel {
	return []Panel{
		graph("Requests", PerSecond, "Requests are counted when they end, so a stall shows as a dip.",
			line(chosen("nginx:requests:rate"), "{service}"), line(chosen("nginx:failures:rate"), "{service} 5xx and 499")),
		graph("Request time", Seconds, "Latency that climbs while throughput stays flat means a queue behind nginx.",
			line(chosen("nginx:request_seconds:p50"), "p50 {service}"), line(chosen("nginx:request_seconds:p95"), "p95 {service}"), line(chosen("nginx:request_seconds:p99"), "p99 {service}")),
		graph("Upstream time", Seconds, "Connect time is waiting for the accept queue; header time adds the backend's own waiting and service.",
			line(chosen("upstream:connect_seconds:mean"), "connect {upstream}"), line(chosen("upstream:header_seconds:mean"), "header {upstream}"), line(chosen("upstream:response_seconds:mean"), "response {upstream}")),
		graph("Requests in flight", Count, "Rate times mean time: the workers or slots that this load needs behind nginx.",
			line(chosen("nginx:requests_in_flight:rate"), "{service}")),
		graph("Worker connections", Count, "Client and upstream connections share the dashed limit, which is workers times worker_connections.",
			line(chosen("nginx:connections:sum"), "{service}"), limit(chosen("nginx:connections_limit:max"), "{service} limit")),
		graph("Saturation in the error log", PerSecond, "Any line here is a refused or failed request, even when the access log shows only 200s.",
			line(chosen("nginx:errors:rate")+" > 0", "{cause}")),
	}
}

func applicationQueuePanels() []Panel {
	// The application's own labels, such as the client's network type, stay apart here.
	apart := func(metric string) string { return "sum without (instance, job) (" + withHost(rate(metric)) + ")" }
	return []Panel{
		graph("Application queues", Count, "A queue that sits at its dashed cap is refusing work.",
			line("queue:length:sum", "{queue}"), limit("queue:capacity:max", "{queue} cap")),
		graph("Rejections and abandonments", PerSecond, "Rejections mean that the cap is reached, and abandonments that the wait is too long.",
			line(apart("app_queue_rejections_total"), "rejected {queue} {network}"), line(apart("app_queue_abandonments_total"), "abandoned {queue} {network}")),
		graph("Waiting inside the application", Seconds, "Time in its queues, and event-loop lag, which reads 10 ms at rest.",
			line("queue:wait_seconds:mean", "{queue}"), line("server:event_loop_lag_seconds:median", "event loop {server}")),
	}
}

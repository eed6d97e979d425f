package catalog

// What the verdict needs besides findings.
const (
	// Load has a series while something drives the servers. Scrapers alone do not.
	Load = `host:connections_accepted:rate >= 2 * $min_rate or nginx:requests:rate >= $min_rate or database:transactions:rate >= 5 * $min_rate or ` +
		`service:active_connections:sum >= 2 or service:waiting:sum or pool:acquisitions:rate >= 5 * $min_rate or pool:waiting:median or ` + LoadCalls
	// LoadCalls has a series while the load command holds connections.
	LoadCalls = `sum(pinchpoint_peer_connections{` + isLoad + `}) > 0`
	// Listeners says which service listens where.
	Listeners = `listener:queue_limit:max`
	// Calls says which peer each service, or each PgBouncer server, connects to.
	Calls = `service:calls:info`
	// Blind lists what could not be read.
	Blind = `host:blind:info`
	// UnjudgedQueues lists the application queues that lack a part of the convention.
	UnjudgedQueues = `(queue:length:sum or queue:capacity:max or queue:rejections:rate) unless (` + judgedQueues + `)`
	// TargetsDown lists the endpoints that could not be scraped.
	TargetsDown = `up == 0`
)

// runSignals describe the system rather than its load.
func runSignals() []Signal {
	return []Signal{
		{Calls, "Who connects to whom.", "group by (host, service, server, peer) (" + anyOf(
			highest("pinchpoint_peer_connections > 0", "service, peer"),
			highest("pinchpoint_pgbouncer_database_info", "server, peer"),
			copyLabel("upstream:response_seconds:mean", "peer", "upstream")) + ")"},
		{Blind, "Collectors that fail, and readings that cannot be taken.",
			highest(`pinchpoint_scrape_collector_success == 0 or pinchpoint_unreadable or `+
				setLabel(copyLabel(rate("pinchpoint_nginx_unparsed_lines_total")+" > 0", "subject", "log"), "reading", "unparsed_lines"), "collector, server, reading, subject")},
	}
}

// RestingLevel is a gauge that should be back where it was once the load is gone.
type RestingLevel struct {
	// What is a template, as in a Finding.
	What, Expr string
	// Slack is how far above its baseline it may rest.
	Slack float64
}

// RestingLevels are checked after a run.
func RestingLevels() []RestingLevel {
	return []RestingLevel{
		{"accept queue of {listener}", "listener:queue_length:max", 0},
		{"waiters of {kind}/{pool}", "pool:waiters:sum", 0.5},
		{"queue {queue}", "queue:length:sum", 0},
		{"connections of {service}", "service:inbound_connections:sum", 5},
		{"CLOSE_WAIT sockets of {service}", "service:close_wait:max", 5},
		{"descriptors of {service}", "service:open_fds:max", 50},
		{"busy sessions of postgres/{database}", total("pinchpoint_postgres_busy_sessions", "server, database"), 1},
		{"restarts of {service}", highest(served("pinchpoint_service_restarts_total"), "service"), 0},
	}
}

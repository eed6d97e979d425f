package catalog

import (
	"fmt"
	"strings"
)

const (
	poolLabels = "kind, pool, server, user"
	// workerKinds are the pools of threads or processes; the others hold connections or tickets.
	workerKinds = `"phpfpm|tomcat|executor"`
)

// applicationPool maps one library's metrics onto the pool model. Gauges are
// selectors; the other fields are expressions. What a library lacks is empty.
type applicationPool struct {
	kind, nameLabel          string
	inUse, idle, waiters     string
	limit, estimatedWaiters  string
	acquisitions, rejections string
	waitSeconds, holdSeconds string
}

func applicationPools() []applicationPool {
	return []applicationPool{
		{
			kind: "hikaricp", nameLabel: "pool",
			inUse: "hikaricp_connections_active", idle: "hikaricp_connections_idle", waiters: "hikaricp_connections_pending", limit: "hikaricp_connections_max",
			acquisitions: rate("hikaricp_connections_usage_seconds_count"), rejections: rate("hikaricp_connections_timeout_total"),
			waitSeconds: rate("hikaricp_connections_acquire_seconds_sum"), holdSeconds: rate("hikaricp_connections_usage_seconds_sum"),
		},
		{
			kind: "hikaricp", nameLabel: "pool",
			inUse: "hikaricp_active_connections", idle: "hikaricp_idle_connections", waiters: "hikaricp_pending_threads", limit: "hikaricp_max_connections",
			acquisitions: rate("hikaricp_connection_usage_millis_count"), rejections: rate("hikaricp_connection_timeout_total"),
			waitSeconds: rate("hikaricp_connection_acquired_nanos_sum") + " / 1e9", holdSeconds: rate("hikaricp_connection_usage_millis_sum") + " / 1e3",
		},
		{kind: "tomcat", nameLabel: "name", inUse: "tomcat_threads_busy_threads", limit: "tomcat_threads_config_max_threads"},
		{
			kind: "executor", nameLabel: "name", inUse: "executor_active_threads", waiters: "executor_queued_tasks",
			// With an unbounded queue an executor never grows past its core size.
			limit:        "(executor_pool_max_threads and executor_queue_remaining_tasks < 1e9) or executor_pool_core_threads",
			acquisitions: rate("executor_completed_tasks_total"),
			waitSeconds:  rate("executor_idle_seconds_sum"), holdSeconds: rate("executor_seconds_sum"),
		},
		{
			// Seconds waited a second are the mean number of waiters.
			kind: "go_sql", nameLabel: "db_name", inUse: "go_sql_in_use_connections", idle: "go_sql_idle_connections", limit: "go_sql_max_open_connections",
			estimatedWaiters: rate("go_sql_wait_duration_seconds_total"), waitSeconds: rate("go_sql_wait_duration_seconds_total"),
		},
		{
			kind: "pgxpool", nameLabel: "db_name", inUse: "pgxpool_acquired_conns", idle: "pgxpool_idle_conns", limit: "pgxpool_max_conns",
			estimatedWaiters: rate("pgxpool_acquire_duration_ns") + " / 1e9", waitSeconds: rate("pgxpool_acquire_duration_ns") + " / 1e9",
			acquisitions: rate("pgxpool_acquire_count"), rejections: rate("pgxpool_canceled_acquire_count"),
		},
		{
			// A total that is still growing is no limit yet, so its earlier peak stands in.
			kind: "db_pool", nameLabel: "pool", inUse: "db_pool_active", idle: "db_pool_idle", waiters: "db_pool_pending",
			limit:        "db_pool_max or (max_over_time(db_pool_total[$history]) and delta(db_pool_total[$window]) <= 0)",
			acquisitions: rate("db_pool_hold_seconds_count"), waitSeconds: rate("db_pool_wait_seconds_sum"), holdSeconds: rate("db_pool_hold_seconds_sum"),
		},
	}
}

// pools joins our own metric and each library's equivalent. An application's
// pool has its scrape address as its server. Negative and NaN values, which
// Tomcat gives for "not applicable", are dropped.
func pools(own string, pick func(applicationPool) string) string {
	var libraries []string
	for _, p := range applicationPools() {
		expr := pick(p)
		if expr == "" {
			continue
		}
		expr = fmt.Sprintf(`label_replace((%s) >= 0, "pool", "$1", %q, "(.*)")`, expr, p.nameLabel)
		libraries = append(libraries, setLabel(expr, "kind", p.kind))
	}
	named := fmt.Sprintf(`label_replace(sum by (host, instance, kind, pool) (%s), "pool", "default", "pool", "")`, strings.Join(libraries, " or "))
	return total(own+" or "+copyLabel(named, "server", "instance"), poolLabels)
}

func poolSignals() []Signal {
	over := func(smooth func(string) string, selector string) string {
		if selector == "" {
			return ""
		}
		return smooth(selector)
	}
	inUse := func(smooth func(string) string) string {
		return pools(smooth("pinchpoint_pool_slots_in_use"), func(p applicationPool) string { return smooth(p.inUse) })
	}
	waiters := func(smooth func(string) string) string {
		return pools(smooth("pinchpoint_pool_waiters"), func(p applicationPool) string { return over(smooth, p.waiters) + p.estimatedWaiters })
	}
	// Seconds spent a second equal the mean number present, so either gives the time a use.
	perUse := func(secondsRate, present string) string {
		return fmt.Sprintf("(%s or sum without (user) (%s)) / (pool:acquisitions:rate > 0)", secondsRate, present)
	}
	return []Signal{
		{"pool:slots_in_use:sum", "Slots that are doing work.", inUse(current)},
		{"pool:slots_in_use:median", "The same, as a median over the window.", inUse(typical)},
		{"pool:slots_idle:sum", "Slots that exist and are free.", pools("pinchpoint_pool_slots_idle", func(p applicationPool) string { return p.idle })},
		{"pool:slots_limit:sum", "Most slots that the pool may have.", pools("pinchpoint_pool_slots_limit", func(p applicationPool) string { return p.limit }) + " > 0"},
		{"pool:waiters:sum", "Clients that wait for a slot.", waiters(current)},
		{"pool:waiters:median", "The same, as a median over the window.", waiters(typical)},
		{"pool:oldest_wait_seconds:median", "How long the first client in the queue has waited.", highest(typical("pinchpoint_pool_oldest_wait_seconds"), poolLabels)},
		{"pool:acquisitions:rate", "Uses of a slot a second.", pools(rate("pinchpoint_pool_acquisitions_total"), func(p applicationPool) string { return p.acquisitions })},
		{"pool:rejections:rate", "Clients turned away a second.", pools(rate("pinchpoint_pool_rejections_total"), func(p applicationPool) string { return p.rejections })},
		{"pool:wait_seconds:mean", "Waiting time: how long a client waits for a slot, as reported or by Little's law.",
			perUse(pools(rate("pinchpoint_pool_wait_seconds_total"), func(p applicationPool) string { return p.waitSeconds }), "pool:waiters:median")},
		{"pool:hold_seconds:mean", "Service time: how long a client holds a slot, as reported or by Little's law.",
			perUse(pools(rate("pinchpoint_pool_hold_seconds_total"), func(p applicationPool) string { return p.holdSeconds }), "pool:slots_in_use:median")},
	}
}

package catalog

// judgementSignals are the parts of a condition that several findings share.
// Each has a series only while it holds.
func judgementSignals() []Signal {
	return []Signal{
		{"listener:waiting:median", "Requests that wait at a listener for longer than a healthy server takes to reach them.",
			`(listener:unread:median > listener:queue_length:median or listener:queue_length:median) > 0 and ` +
				// A unix socket shows no ages, so there only a queue that never drains counts.
				`(listener:oldest_wait_seconds:median >= $queue_wait_seconds or ` +
				highest(`min_over_time(`+served("pinchpoint_listener_queue_length", `listener=~"unix:.*"`)+`[$window]) > 0`, "service, listener") + `)`},
		{"service:waiting:sum", "The same, for a service.", `sum by (host, service) (listener:waiting:median)`},
		{"listener:half_read:median", "Requests that lie unread and yet have a thread each: the server reads their bodies after its work.",
			`(listener:unread:median > on (host, service) group_left () 2 * abs(service:unanswered:median - sum by (host, service) (group:calling_threads:avg)) ` +
				`<= on (host, service) group_left () 1.5 * service:unanswered:median and listener:oldest_wait_seconds:median >= 0.04 or ` +
				// Quicker requests are not all counted as unanswered, so there every connection must have a thread.
				`listener:unread:median > on (host, service) group_left () 2 * abs(service:inbound_connections:median - max by (host, service) (group:blocked_threads:avg)) ` +
				`<= on (host, service) group_left () 1.5 * max by (host, service) (group:calling_threads:avg) or ` +
				// Or else their pool must have threads to spare.
				`listener:unread:median <= on (host, service) group_left () (1.5 * max by (host, service) (group:calling_threads:avg <= 4 * group:idle_threads:avg) >= service:unanswered:median)` +
				`) unless listener:queue_length:median >= 1`},
		{"service:held_requests:median", "Requests that a service keeps waiting, beyond its connections to peers: a queue inside it, or long polls.",
			`service:unanswered:median - (sum by (host, service) (peer:connections:sum) or 0 * service:processes:max) >= 8 ` +
				// By Little's law. An answer takes a segment or a connection, if not more, so this errs low.
				`>= $queue_wait_seconds * (service:sent_segments:rate + on (host) group_left () host:connections_accepted:rate)`},
		{"service:single_file_cores:rate", "CPU of a process that rose to just one core's worth, mostly on one thread, as it began to hold requests: they pass through a lock or a lone worker.",
			`service:cpu_cores:rate >= 0.95 <= 1.1 and service:busiest_thread_cpu:ratio >= 0.5 and service:processes:max == 1 ` +
				`and service:held_requests:median > 2 * service:unanswered:min and min_over_time(service:cpu_cores:rate[$history]) < 0.2`},
		{"group:locked_out_threads:median", "Threads that look idle, but wait for a lock that one of them holds through a blocking call.",
			`group:shared_wait_threads:median >= 3 and group:calling_threads:avg >= 0.75 and group:calling_threads:peak == 1 and group:newly_blocked:max ` +
				// An idle pool waits on one futex too, but not while requests lie unread, nor with a thread for each request.
				`and (group:shared_wait_threads:median >= $blocked_ratio * group:threads:avg and on (host, service) service:waiting:sum or ` +
				`abs((group:shared_wait_threads:median + 1) / on (host, service) group_left () service:unanswered:median - 1) <= 0.25)`},
		{"group:taken_threads:avg", "Threads that wait on a peer or sleep, in a group that has hardly any other.",
			`group:calling_threads:avg >= (1 + $blocked_ratio) / 2 * group:threads:avg`},
		{"group:parked_threads:avg", "Threads of a JVM's pool that look idle, yet turn over while accepted requests lie unread: they wait on futures, monitors or a pool.",
			`group:idle_threads:avg >= 2 >= $blocked_ratio * group:threads:avg and group:wakeups:rate >= group:threads:avg / 2 ` +
				`and on (host, service) service:jvms:sum and on (host, service) service:cpu_cores:rate < 0.5 and on (host, service) listener:waiting:median > listener:queue_length:median + 1`},
		{"database:occupied:ratio", "Share of their clients' sessions that are busy, where hardly any is free.",
			withPort(`sum without (activity) (database:busy_share:ratio) >= $full_ratio`, "server")},
		{"peer:waiters:median", "Requests that a service holds beyond its connections to a peer, while all of those are busy: the queue of a pool that reports nothing.",
			setLabel(`((service:unanswered:median >= 2 * sum by (host, service) (peer:connections:sum) unless service:waiting:sum) - on (host, service) group_right () peer:steady_connections:sum >= 4) `+
				`and on (host, port) (database:occupied:ratio or `+withPort("listener:unanswered:median >= 2", "listener")+` `+
				`>= on (host, port) group_left () $full_ratio * sum by (host, port) (peer:steady_connections:sum))`, "kind", "unreported")},
		{"pool:full:median", "Slots in use, in a pool that has none to spare.", `pool:slots_in_use:median >= $full_ratio * pool:slots_limit:sum`},
		{"pool:waiting:median", "Clients that wait for a full pool, unless it reports that they wait only briefly.",
			`(pool:waiters:median >= 1 and (pool:full:median or pool:oldest_wait_seconds:median >= 1)) ` +
				`unless on (host, kind, pool, server) (pool:wait_seconds:mean < $pool_wait_seconds unless on (host, kind, pool, server) pool:oldest_wait_seconds:median >= $queue_wait_seconds)`},
		{"host:pool_waiting:sum", "Clients that wait for any of a host's connection pools.",
			`sum by (host) (pool:waiting:median{kind!~` + workerKinds + `})`},
		{"host:brisk_slots:sum", "Slots in use in a host's connection pools, where every pool that reports a hold time reports a short one.",
			`sum by (host) (pool:slots_in_use:median{kind!~` + workerKinds + `}) and max by (host) (pool:hold_seconds:mean{kind!~` + workerKinds + `}) < $slow_hold_seconds`},
		{"database:held_sessions:median", "Busy sessions that others queue for, or that are all of a pool whose queue cannot be seen.",
			`((database:busy_sessions:median >= 2 and database:busy_share:ratio >= $busy_session_ratio and on (host) (host:pool_waiting:sum or service:waiting:sum and on (host, service) peer:connections:sum)) or ` +
				// One long statement is to blame only if those who wait have hardly another connection.
				`(database:busy_sessions:median >= 1 and database:busy_share:ratio >= $busy_session_ratio and on (host) ` +
				`(pool:full:median <= 2 and pool:waiting:median or peer:connections:sum <= 2 and on (host, service) service:waiting:sum))) ` +
				// Where the pools turn over quickly, sessions far beyond their slots are someone else's, such as a report.
				`unless database:busy_sessions:median >= on (host) group_left () 1.5 * host:brisk_slots:sum or ` +
				// Sessions that wait on a lock are a queue themselves.
				`(database:busy_sessions:median{activity="blocked"} >= 2 and database:busy_share:ratio >= $busy_session_ratio) or ` +
				`(database:busy_sessions:median >= 2 and database:busy_share:ratio >= $busy_session_ratio and on (host, server, database) database:occupied:ratio ` +
				// No queue hides behind a pool that reports none, or in callers that have no more clients than sessions.
				`unless on (host) pool:slots_in_use:median{kind!~` + workerKinds + `, kind!="mongodb"} >= 2 ` +
				`unless on (host, server, database, activity) ` + withPort("1.25 * database:busy_sessions:median", "server") + ` >= on (host, port) group_left () sum by (host, port) (` +
				`(service:unanswered:median or service:inbound_connections:sum) + on (host, service) group_right () ` + withPort("0 * peer:connections:sum", "peer") + `) ` +
				// With no server among the callers, two long statements may be no more than a report and a backup.
				`unless (database:busy_sessions:median < 3 unless on (host) (peer:connections:sum and on (host, service) service:inbound_connections:sum)))`},
		{"host:cpu_saturated:ratio", "Share of the cores in use, on a host that has none to spare.", `host:cpu_usage:ratio >= $cpu_busy_ratio`},
		{"service:pinned_thread:ratio", "Demand of a thread that a free core would not help.",
			// On a saturated host every busy thread waits to run, so only one that does most of its service's work counts.
			`service:busiest_thread_demand:ratio >= $hot_thread_ratio and service:busiest_thread_cpu:ratio >= 0.45 ` +
				`unless (service:busiest_thread_cpu:ratio < 0.6 * service:cpu_cores:rate and (service:run_queue_wait:rate >= $run_queue_ratio and on (host) host:cpu_saturated:ratio or service:cpu_cores:rate >= $cpu_busy_ratio * service:allowed_cpus:max))`},
	}
}

package catalog

const processUnseen = "processes (`pinchpoint check` says why)"

// limitFindings are hard limits on a service, which make it fail rather than slow down.
func limitFindings() []Finding {
	// A server that fails to accept often retries in a tight loop or backs off in a sleep.
	refusing := queues("workers_blocked", "hot_thread", "process_serialized", "cpu_saturated", "client_network")
	return []Finding{
		{
			ID: "memory_pressure", Title: "memory pressure", Layer: LayerProcess, Subject: "{service}",
			Condition: anyOf(`service:oom_kills:rate > 0`,
				`service:major_faults:rate and on (host, service) service:stall:ratio{resource="memory"} >= $memory_stall_ratio`,
				// Without the cgroup's own pressure, a service that faults pages back in is the one that stalls.
				`service:major_faults:rate >= 20 * $min_rate and (service:memory_limit_hits:rate > 0 or `+
					`service:major_faults:rate and on (host) host:stall:ratio{resource="memory"} >= $memory_stall_ratio)`),
			Inputs:    `service:oom_kills:rate or host:stall:ratio{resource="memory"}`,
			Overrides: heldWorkers("service_restarting", "disk_wait", "hot_thread", "process_serialized", "cpu_saturated", "slow_queries"),
			Explains:  backlog("slow_queries"),
			Measures: []Measure{
				{"kills", PerSecond, "service:oom_kills:rate > 0"},
				{"used", Bytes, "service:memory_bytes:max"},
				{"limit", Bytes, "service:memory_limit_bytes:min"},
				{"faults", PerSecond, "service:major_faults:rate > 0"},
				{"stall", Ratio, `service:stall:ratio{resource="memory"} or host:stall:ratio{resource="memory"}`},
			},
			Evidence: []string{
				"The kernel killed its processes for want of memory ({kills}).",
				"Its cgroup used {used} of {limit}.",
				"Pages were read back from disk at {faults}[, and tasks stalled on memory {stall} of the time].",
			},
			RuledOut: "memory", Unseen: "memory pressure (boot with psi=1)",
			Severity: Critical, Summary: "OOM kills or major faults at {value}", Unit: PerSecond,
			Meaning: "The service is killed for want of memory, or stalls while the kernel reclaims and reads back its pages.",
			Confirm: "`cat /proc/pressure/memory`, the cgroup's `memory.events`, and `journalctl -k -g oom`.",
			Do:      "raise the memory limit, or cut the workers, heaps and caches that fill it.",
			Dont:    "add workers; each takes more of the same memory.",
		},
		{
			ID: "service_restarting", Title: "service restarting", Layer: LayerProcess, Subject: "{service}",
			Condition: anyOf(`service:restarts:rate > 0`,
				`service:processes:max == 0 and `+total("max_over_time("+served("pinchpoint_listener_connections")+"[$history])", "service")+` > 0`),
			Inputs:    `service:restarts:rate`,
			Overrides: heldWorkers("hot_thread", "cpu_saturated", "cpu_throttled", "process_serialized", "client_network"),
			Explains:  backlog(),
			Measures: []Measure{
				{"period", Seconds, "1 / (service:restarts:rate > 0)"},
				{"down", Count, "service:processes:max == 0"},
			},
			Evidence: []string{"Its main process was replaced, about every {period}.", "At times it had {down} processes."},
			RuledOut: "restarts", Unseen: processUnseen,
			Severity: Critical, Summary: "it is down or restarts at {value}", Unit: PerSecond,
			Meaning: "The service's main process ended while it had clients, and was replaced or is still gone. A reload does not count.",
			Confirm: "`systemctl status` and `journalctl -u` for the unit, or the start time in `ps -o lstart`.",
			Do:      "find why it exits, in its log and the kernel's.",
			Dont:    "trust the run's latency; the requests that were cut off are not in it.",
		},
		{
			ID: "connection_leak", Title: "connection leak", Layer: LayerProcess, Subject: "{service}",
			Condition: anyOf(
				// A pool that warms up grows too, but never far past the number of requests under way.
				`service:open_fds:deriv >= $leak_rate and service:open_fds:delta >= $leak_count + service:inbound_connections:peak + 2 * (service:unanswered:peak or service:inbound_connections:peak) `+
					`unless service:inbound_connections:deriv >= service:open_fds:deriv / 4`,
				`service:close_wait:deriv >= $leak_rate and service:close_wait:max >= $leak_count + service:inbound_connections:peak`),
			Inputs:    forEveryService("service:open_fds:max"),
			Sustained: true,
			Overrides: []string{"fd_limit"},
			Floods:    []string{"db_connection_limit", "fd_limit", "port_exhaustion"},
			Measures: []Measure{
				{"growth", PerSecond, "service:open_fds:deriv > 0"},
				{"fds", Count, "service:open_fds:max"},
				{"limit", Count, "service:fd_limit:max"},
				{"close_wait", Count, "service:close_wait:max >= $leak_count"},
				{"outbound", Count, "peer:connections:sum >= $leak_count"},
			},
			Evidence: []string{
				"A process's descriptors grew by {growth} at steady load[, from {fds.before}][, towards a limit of {limit}].",
				"{close_wait} connections sat in CLOSE_WAIT: the far end had closed them and the service had not.",
				"It held {outbound} connections to {outbound.peer}.",
			},
			RuledOut: "leaks", Unseen: processUnseen,
			Severity: Warning, Summary: "descriptors grow by {value} at steady load", Unit: PerSecond,
			Meaning: "Descriptors, CLOSE_WAIT sockets or outbound connections keep growing while the number of clients does not.",
			Confirm: "Run `ls /proc/PID/fd | wc -l` twice, and `ss -tnp state close-wait`.",
			Do:      "find the path that does not close its connection or file, often an error path.",
			Dont:    "raise the limit; that only delays the failure.",
		},
		{
			ID: "fd_limit", Title: "out of descriptors", Layer: LayerProcess, Subject: "{service}",
			Condition: `service:fd_usage:ratio and on (host, service) (service:fd_headroom:min <= $fd_headroom or nginx:errors:rate{cause="open_files"} > 0)`,
			Inputs:    forEveryService("service:fd_usage:ratio"),
			Overrides: append([]string{"nginx_worker_connections"}, refusing...),
			Explains:  backlog(),
			Measures: []Measure{
				{"usage", Ratio, "service:fd_usage:ratio"},
				{"limit", Count, "service:fd_limit:max"},
				{"left", Count, "clamp_min(service:fd_headroom:min, 0)"},
				{"configured", Count, highest(`pinchpoint_unit_limit_nofile{limit="soft"}`, "service")},
				{"inbound", Count, "service:inbound_connections:sum"},
				{"errors", PerSecond, `nginx:errors:rate{cause="open_files"} > 0`},
			},
			Evidence: []string{
				"A process had {left} of its {limit} descriptors left[ (LimitNOFILE is {configured})][, with {inbound} clients connected].",
				`nginx logged "Too many open files" at {errors}.`,
			},
			RuledOut: "descriptors ({usage} of {limit})", Unseen: "descriptors (`pinchpoint check` says why)",
			Severity: Critical, Summary: "a process uses {value} of its limit", Unit: Ratio,
			Meaning: "A process is at RLIMIT_NOFILE, so it cannot accept or open connections.",
			Confirm: "Compare `ls /proc/PID/fd | wc -l` with `grep 'open files' /proc/PID/limits`.",
			Do:      "raise LimitNOFILE (worker_rlimit_nofile for nginx) above the connections that you expect, and restart.",
			Dont:    "raise the backlog, or rely on a reload; the limit is set when the process starts.",
		},
		{
			ID: "task_limit", Title: "task limit reached", Layer: LayerProcess, Subject: "{service}",
			Condition: `service:tasks:max and (service:task_refusals:rate > 0 or service:tasks:max >= $table_full_ratio * service:tasks_limit:min)`,
			Inputs:    `service:tasks:max`,
			Overrides: append([]string{"worker_pool_exhausted", "service_restarting", "connection_leak"}, refusing...),
			Explains:  backlog(),
			Measures: []Measure{
				{"tasks", Count, "service:tasks:max and service:tasks_limit:min"},
				{"limit", Count, "service:tasks_limit:min"},
				{"refused", PerSecond, "service:task_refusals:rate > 0"},
			},
			Evidence: []string{"Its cgroup ran {tasks} of {limit} tasks.", "The kernel refused new threads and processes at {refused}."},
			RuledOut: "tasks ({tasks} of {limit})", Source: "cgroup_limits",
			Severity: Critical, Summary: "its cgroup is at its limit with {value} tasks", Unit: Count,
			Meaning: "The service's cgroup is at its task limit, so it cannot start another thread or process.",
			Confirm: "`systemctl show -p TasksCurrent,TasksMax`, or the cgroup's `pids.current`, `pids.max` and `pids.events`.",
			Do:      "raise TasksMax (pids.max), or serve from a bounded pool rather than a thread for each connection.",
			Dont:    "raise the application's own thread limit; the kernel refuses first.",
		},
		{
			ID: "nginx_worker_connections", Title: "out of worker_connections", Layer: LayerNginx, Subject: "{service} || nginx",
			Condition: `max without (cause) (nginx:errors:rate{cause=~"worker_connections|reusing_connections"} > 0)`,
			Inputs:    `nginx:errors:rate`,
			Overrides: refusing,
			Explains:  backlog(),
			Measures: []Measure{
				{"errors", PerSecond, `nginx:errors:rate{cause=~"worker_connections|reusing_connections"} > 0`},
				{"held", Count, "nginx:connections:sum"},
				{"limit", Count, "nginx:connections_limit:max"},
			},
			Evidence: []string{`nginx logged "worker_connections are not enough" at {errors}. The clients that it turned away are not in its access log.`, "Its workers held {held} of {limit} connections, upstream ones included."},
			RuledOut: "worker_connections[ ({held} of {limit})]",
			Severity: Critical, Summary: "nginx logs it at {value}", Unit: PerSecond,
			Meaning: "An nginx worker has no connection slot left. The access log can show only 200s meanwhile.",
			Confirm: "`grep 'worker_connections are not enough'` in nginx's error log.",
			Do:      "raise worker_connections to over twice the clients of a worker, and worker_rlimit_nofile with it.",
			Dont:    "tune the application; these requests never reach it.",
		},
	}
}

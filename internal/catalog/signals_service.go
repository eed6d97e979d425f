package catalog

func serviceSignals() []Signal {
	gauge := func(metric string) string { return highest(served(metric), "service") }
	counter := func(metric string) string { return total(rate(served(metric)), "service") }
	headroom := served("pinchpoint_service_fd_headroom")
	return []Signal{
		{"service:processes:max", "Processes.", gauge("pinchpoint_service_processes")},
		{"service:threads:max", "Threads.", gauge("pinchpoint_service_threads")},
		{"service:restarts:rate", "Restarts a second.", highest(rate("pinchpoint_unit_restarts_total")+" > 0 or "+rate(served("pinchpoint_service_restarts_total")), "service")},
		{"service:cpu_cores:rate", "Cores in use.", counter("pinchpoint_service_cpu_seconds_total")},
		{"service:allowed_cpus:max", "Cores that the service may run on.", gauge("pinchpoint_service_allowed_cpus")},
		{"service:run_queue_wait:rate", "Threads that wait for a core, on average.", counter("pinchpoint_service_run_queue_wait_seconds_total")},
		{"service:context_switches:rate", "Context switches a second.", counter("pinchpoint_service_context_switches_total")},
		{"service:busiest_thread_cpu:ratio", "Share of the time that the busiest thread runs.", counter("pinchpoint_service_busiest_thread_cpu_seconds_total")},
		{"service:busiest_thread_demand:ratio", "Share of the time that the busiest thread runs or waits to run.",
			"service:busiest_thread_cpu:ratio + " + counter("pinchpoint_service_busiest_thread_run_queue_wait_seconds_total")},

		{"service:fd_limit:max", "Live descriptor limit of the worst member.", gauge("pinchpoint_service_fd_limit")},
		{"service:fd_usage:ratio", "Share of its descriptor limit that the worst member uses.", gauge("pinchpoint_service_fd_usage_ratio")},
		{"service:fd_headroom:min", "Fewest descriptors that a member had left in the window.", lowest("min_over_time("+headroom+"[$window])", "service")},
		{"service:open_fds:max", "Open descriptors of the worst member.", "round(service:fd_usage:ratio * service:fd_limit:max)"},
		// A total would also grow with each new worker.
		{"service:open_fds:deriv", "Their growth a second, while they change with most samples.",
			highest("-deriv("+headroom+"[$window]) and changes("+headroom+"[$window]) >= 2", "service")},
		{"service:open_fds:delta", "How far they are above their recent low.", highest("max_over_time("+headroom+"[$history]) - "+headroom, "service")},

		{"service:cpu_quota_cores:min", "CPU quota of the cgroup.", lowest(served("pinchpoint_cgroup_cpu_quota_cores"), "service")},
		{"service:throttled_periods:ratio", "Share of periods in which the cgroup used up its quota.",
			counter("pinchpoint_cgroup_cpu_throttled_periods_total") + " / (" + counter("pinchpoint_cgroup_cpu_periods_total") + " >= $min_rate)"},
		{"service:tasks:max", "Tasks in the cgroup.", gauge("pinchpoint_cgroup_tasks")},
		{"service:tasks_limit:min", "Task limit of the cgroup.", lowest(served("pinchpoint_cgroup_tasks_limit"), "service")},
		{"service:task_refusals:rate", "Forks and threads refused a second.", counter("pinchpoint_cgroup_task_refusals_total")},
		{"service:memory_bytes:max", "Working set of the cgroup.", gauge("pinchpoint_cgroup_memory_working_set_bytes")},
		{"service:memory_limit_bytes:min", "Memory limit of the cgroup.", lowest(served("pinchpoint_cgroup_memory_limit_bytes"), "service")},
		{"service:memory_limit_hits:rate", "Times a second that the cgroup had to reclaim memory at its limit.", counter("pinchpoint_cgroup_memory_limit_hits_total")},
		{"service:oom_kills:rate", "Processes killed for want of memory a second.", counter("pinchpoint_cgroup_oom_kills_total")},
		{"service:major_faults:rate", "Pages read back from disk a second.", counter("pinchpoint_service_major_page_faults_total")},
		{"service:stall:ratio", "Share of the time that some task of the cgroup stalled, by resource.",
			highest(rate(served("pinchpoint_cgroup_pressure_seconds_total", `kind="some"`)), "service, resource")},
	}
}

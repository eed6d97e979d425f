package catalog

func serviceDashboard() Dashboard {
	perProcess := func(expr string) string { return total(expr, "service, pid") }
	const process = "{service} {pid}"
	return Dashboard{
		UID: "pinchpoint-service", Title: "Service",
		Help: "One service's processes, threads, descriptors and sockets.",
		Rows: []Row{
			{"Processes", []Panel{
				graph("Threads of each process (NLWP)", Count, "A count that follows the clients means a thread for each connection.",
					line(perProcess(chosen("pinchpoint_process_threads")), process)),
				graph("CPU of each process", Cores, "Uneven workers mean that connections are spread badly; one near a whole core may be a hot thread.",
					line(perProcess(rate(chosen("pinchpoint_process_cpu_seconds_total"))), process)),
				graph("Memory of each process", Bytes, "Resident memory; pages that workers share are counted in each.",
					line(perProcess(chosen("pinchpoint_process_resident_memory_bytes")), process)),
				serviceCPUPanel(),
				graph("Throttling", Ratio, "Share of periods in which the cgroup used up its quota; any of it adds latency, even on an idle host.",
					line(chosen("service:throttled_periods:ratio"), "{service}")),
				graph("Tasks", Count, "Threads and processes in the cgroup; at the dashed limit no more can start.",
					line(chosen("service:tasks:max")+" and service:tasks_limit:min", "{service}"), limit(chosen("service:tasks_limit:min"), "{service} limit")),
			}},
			{"Threads", []Panel{
				busiestThreadPanel(),
				graph("Thread waits", Count, "What threads that are not idle are doing; a whole group in socket, sleeping or lock is a starved pool.",
					line(highest(chosen("pinchpoint_thread_group_threads", `state!="idle"`), "service, group, state"), "{service} {group} {state}")),
				graph("Context switches", PerSecond, "Switches that grow faster than throughput mean too many threads.",
					line(chosen("service:context_switches:rate"), "{service}")),
			}},
			{"Descriptors and sockets", []Panel{
				graph("Descriptors against LimitNOFILE", Count, "Each process has the live limit to itself; one below LimitNOFILE means that the setting has not reached it.",
					line(perProcess(chosen("pinchpoint_process_open_fds")), process),
					limit(chosen("service:fd_limit:max"), "{service} live limit"),
					limit(highest(chosen("pinchpoint_unit_limit_nofile", `limit="soft"`), "service"), "{service} LimitNOFILE")),
				graph("Inbound sockets by state", Count, "A rising close_wait means that the service does not close what its clients have.",
					line(total(chosen("pinchpoint_listener_connections"), "service, state"), "{service} {state}")),
				graph("Outbound sockets by state", Count, "Connections to each peer; a flat line under rising load is a pool's limit.",
					line(total(chosen("pinchpoint_peer_connections"), "service, peer, state"), "{service} to {peer} {state}")),
				graph("Sockets of the host", Count, "The whole network namespace; much time_wait means that connections are not reused.",
					line(highest("pinchpoint_tcp_sockets", "state"), "{state}")),
			}},
		},
	}
}

func hostCPUPanel() Panel {
	return graph("Host CPU", Cores, "Low use with high latency means that requests are waiting, not being worked on.",
		line("host:cpu_cores:rate", "in use"), limit("host:cpus:max", "cores"))
}

func serviceCPUPanel() Panel {
	return graph("CPU of each service", Cores, "A plateau at the dashed quota is throttling; one at a single core is a hot thread or a global lock.",
		line(chosen("service:cpu_cores:rate"), "{service}"), limit(chosen("service:cpu_quota_cores:min"), "{service} quota"))
}

func descriptorUsePanel() Panel {
	return graph("Descriptors", Ratio, "The worst process against its own limit; at 100% it cannot accept or connect.",
		line(chosen("service:fd_usage:ratio"), "{service}"))
}

func busiestThreadPanel() Panel {
	return graph("Busiest thread", Ratio, "Time that it runs or waits to run; near 100% that thread is the limit, whatever the host's CPU shows.",
		line(chosen("service:busiest_thread_demand:ratio"), "{service}"))
}

func blockedThreadsPanel() Panel {
	return graph("Blocked threads", Count, "Threads in blocking calls; a group at its dashed size can take no more work.",
		line(chosen("group:blocked_threads:avg")+" > 0", "{service} {group}"),
		limit(chosen("group:threads:avg")+" and group:blocked_threads:avg > 0", "{service} {group} size"))
}

func runQueuePanel() Panel {
	return graph("Threads waiting for a core", Count, "Waiting time for the CPU, as a mean number of threads; above zero, more threads make things slower.",
		line(chosen("service:run_queue_wait:rate"), "{service}"))
}

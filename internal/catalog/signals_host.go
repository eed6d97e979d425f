package catalog

func hostSignals() []Signal {
	return []Signal{
		{"host:cpus:max", "Cores of the host.", highest("pinchpoint_host_cpus", "")},
		{"host:cpu_cores:rate", "Cores in use.", total(rate("pinchpoint_host_cpu_busy_seconds_total"), "")},
		{"host:cpu_usage:ratio", "Share of the cores in use.", "clamp_max(host:cpu_cores:rate / host:cpus:max, 1)"},
		{"host:stall:ratio", "Share of the time that some task stalled, by resource.", highest(rate(`pinchpoint_host_pressure_seconds_total{kind="some"}`), "resource")},
		{"host:conntrack_entries:max", "Connections that netfilter tracks.", highest("pinchpoint_host_conntrack_entries", "")},
		{"host:conntrack_limit:max", "Size of the conntrack table.", highest("pinchpoint_host_conntrack_limit > 0", "")},
	}
}

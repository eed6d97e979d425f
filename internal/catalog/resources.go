package catalog

import (
	"fmt"
	"strings"
)

// Resource is something that is used up against a limit.
type Resource struct {
	// Name is the resource label of the usage signal.
	Name string
	// Finding is what holds when it runs out.
	Finding string
	// Subject lists the labels that name its owner.
	Subject []string
	// Used and Limit have the same labels.
	Used, Limit string
	Unit        Unit
	// Warn is the stem of its early alerts' names, if it has any.
	Warn   string
	Growth Growth
	// Configured is set when the limit is a setting that `compare` should watch. It watches pools by their size.
	Configured bool
}

// Growth is what a resource's use follows, unless a run shows otherwise.
type Growth int

// The kinds of growth.
const (
	// NotForecast suits a queue, which stays empty until something else gives out, and memory.
	NotForecast Growth = iota
	WithRequests
	WithConnections
)

// Averaged reports whether Used is a mean over the window, rather than a reading at an instant.
func (r Resource) Averaged() bool { return r.Unit == Cores || r.Unit == Ratio }

// UsageSignal has the share in use of every resource, by host, resource and
// subject, and by service where it has one.
const UsageSignal = "resource:usage:ratio"

func resources() []Resource {
	host, service, pool := []string{"host"}, []string{"service"}, []string{"kind", "pool"}
	return []Resource{
		{
			Name: "descriptors", Finding: "fd_limit", Subject: service, Unit: Count, Warn: "Descriptors", Growth: WithConnections, Configured: true,
			Used: "service:fd_usage:ratio * service:fd_limit:max", Limit: "service:fd_limit:max",
		},
		{
			Name: "tasks", Finding: "task_limit", Subject: service, Unit: Count, Growth: WithConnections, Configured: true,
			Used: "service:tasks:max", Limit: "service:tasks_limit:min",
		},
		{
			Name: "busiest thread", Finding: "hot_thread", Subject: service, Unit: Ratio, Growth: WithRequests,
			Used: "service:busiest_thread_cpu:ratio", Limit: "service:busiest_thread_cpu:ratio * 0 + 1",
		},
		{
			Name: "CPU quota", Finding: "cpu_throttled", Subject: service, Unit: Cores, Growth: WithRequests, Configured: true,
			Used: "service:cpu_cores:rate", Limit: "service:cpu_quota_cores:min",
		},
		{
			Name: "cores", Finding: "cpu_saturated", Subject: host, Unit: Cores, Growth: WithRequests, Configured: true,
			Used: "host:cpu_usage:ratio * host:cpus:max", Limit: "host:cpus:max",
		},
		{
			Name: "memory", Finding: "memory_pressure", Subject: service, Unit: Bytes, Configured: true,
			Used: "service:memory_bytes:max", Limit: "service:memory_limit_bytes:min",
		},
		{
			Name: "accept queue", Finding: "accept_queue_full", Subject: []string{"listener"}, Unit: Count, Configured: true,
			Used: "listener:queue_length:max", Limit: "listener:queue_limit:max + 1",
		},
		{
			Name: "worker_connections", Finding: "nginx_worker_connections", Subject: service, Unit: Count, Warn: "WorkerConnections", Growth: WithConnections, Configured: true,
			Used: "nginx:connections:sum", Limit: "nginx:connections_limit:max",
		},
		{
			Name: "ports", Finding: "port_exhaustion", Subject: []string{"peer"}, Unit: Count, Growth: WithRequests,
			Used: "host:ephemeral_ports:max", Limit: "host:ephemeral_ports:max * 0 + on (host) group_left () host:ephemeral_ports_limit:min",
		},
		{
			Name: "conntrack", Finding: "conntrack_full", Subject: host, Unit: Count, Growth: WithRequests, Configured: true,
			Used: "host:conntrack_entries:max", Limit: "host:conntrack_limit:max",
		},
		{
			Name: "workers", Finding: "worker_pool_exhausted", Subject: pool, Unit: Count, Warn: "Workers", Growth: WithRequests,
			Used: `pool:slots_in_use:sum{kind=~` + workerKinds + `}`, Limit: "pool:slots_limit:sum",
		},
		{
			Name: "pool slots", Finding: "pool_too_small", Subject: pool, Unit: Count, Warn: "PoolSlots", Growth: WithRequests,
			Used: `pool:slots_in_use:sum{kind!~` + workerKinds + `, kind!="mongodb"}`, Limit: "pool:slots_limit:sum",
		},
		{
			Name: "queue", Finding: "queue_at_cap", Subject: []string{"queue"}, Unit: Count, Configured: true,
			Used: "queue:length:sum", Limit: "queue:capacity:max",
		},
		databaseSlotsResource(),
	}
}

func databaseSlotsResource() Resource {
	return Resource{
		Name: "connection slots", Finding: "db_connection_limit", Subject: []string{"kind", "server", "database", "user"},
		Unit: Count, Warn: "DatabaseSlots", Growth: WithRequests, Configured: true,
		Used:  databaseSlots("database:slots_used:max", "pgbouncer:clients:max", "pool:slots_in_use:sum"),
		Limit: databaseSlots("database:slots_limit:max", "pgbouncer:clients_limit:max", "pool:slots_limit:sum"),
	}
}

func databaseSlots(postgres, pgbouncer, pool string) string {
	return anyOf(setLabel(postgres, "kind", "postgres"), setLabel(pgbouncer, "kind", "pgbouncer"),
		`max without (pool) (`+pool+`{kind="mongodb", pool="connections"})`)
}

// WithSubject gives the series of one of the resource's expressions a subject label.
func (r Resource) WithSubject(expr string) string {
	joined := fmt.Sprintf(`label_join(%s, "subject", "/", "%s")`, expr, strings.Join(r.Subject, `", "`))
	if len(r.Subject) <= 2 {
		return joined
	}
	return fmt.Sprintf(`label_replace(%s, "subject", "$1$2", "subject", "(.*?)(?:/(/[^/]+)|/*)")`, joined)
}

func usageSignal(all []Resource) Signal {
	var ratios []string
	for _, r := range all {
		ratios = append(ratios, setLabel(r.WithSubject(fmt.Sprintf("(%s) / (%s)", r.Used, r.Limit)), "resource", r.Name))
	}
	return Signal{UsageSignal, "Share in use of everything that has a limit.", "max by (host, service, resource, subject) (" + anyOf(ratios...) + ")"}
}

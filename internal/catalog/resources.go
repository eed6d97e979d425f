package catalog

import (
	"fmt"
	"slices"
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
	Warn string
}

// Forecast reports whether the resource's use follows the load. A queue stays
// empty until something else gives out, and memory follows the runtime's habits.
func (r Resource) Forecast() bool {
	return !slices.Contains([]string{"accept_queue_full", "queue_at_cap", "memory_pressure"}, r.Finding)
}

// Averaged reports whether Used is a mean over the window, rather than a reading at an instant.
func (r Resource) Averaged() bool { return r.Unit == Cores || r.Unit == Ratio }

// UsageSignal has the share in use of every resource, by host, resource and
// subject, and by service where it has one.
const UsageSignal = "resource:usage:ratio"

func resources() []Resource {
	service, pool := []string{"service"}, []string{"kind", "pool"}
	return []Resource{
		{"descriptors", "fd_limit", service, "service:fd_usage:ratio * service:fd_limit:max", "service:fd_limit:max", Count, "Descriptors"},
		{"tasks", "task_limit", service, "service:tasks:max", "service:tasks_limit:min", Count, ""},
		{"busiest thread", "hot_thread", service, "service:busiest_thread_cpu:ratio", "service:busiest_thread_cpu:ratio * 0 + 1", Ratio, ""},
		{"CPU quota", "cpu_throttled", service, "service:cpu_cores:rate", "service:cpu_quota_cores:min", Cores, ""},
		{"cores", "cpu_saturated", []string{"host"}, "host:cpu_cores:rate", "host:cpus:max", Cores, ""},
		{"memory", "memory_pressure", service, "service:memory_bytes:max", "service:memory_limit_bytes:min", Bytes, ""},
		{"accept queue", "accept_queue_full", []string{"listener"}, "listener:queue_length:max", "listener:queue_limit:max + 1", Count, ""},
		{"worker_connections", "nginx_worker_connections", service, "nginx:connections:sum", "nginx:connections_limit:max", Count, "WorkerConnections"},
		{"ports", "port_exhaustion", []string{"peer"}, "host:ephemeral_ports:max", "host:ephemeral_ports:max * 0 + on (host) group_left () host:ephemeral_ports_limit:min", Count, ""},
		{"conntrack", "conntrack_full", []string{"host"}, "host:conntrack_entries:max", "host:conntrack_limit:max", Count, ""},
		{"workers", "worker_pool_exhausted", pool, `pool:slots_in_use:sum{kind=~` + workerKinds + `}`, "pool:slots_limit:sum", Count, "Workers"},
		{"pool slots", "pool_too_small", pool, `pool:slots_in_use:sum{kind!~` + workerKinds + `, kind!="mongodb"}`, "pool:slots_limit:sum", Count, "PoolSlots"},
		{"queue", "queue_at_cap", []string{"queue"}, "queue:length:sum", "queue:capacity:max", Count, ""},
		databaseSlotsResource(),
	}
}

func databaseSlotsResource() Resource {
	return Resource{
		"database slots", "db_connection_limit", []string{"kind", "server", "database", "user"},
		databaseSlots("database:slots_used:max", "pgbouncer:clients:max", "pool:slots_in_use:sum"),
		databaseSlots("database:slots_limit:max", "pgbouncer:clients_limit:max", "pool:slots_limit:sum"), Count, "DatabaseSlots",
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

// Configured reports whether the limit is a setting of its own. Pools are
// compared by their size, and the others here have no one owner to set them.
func (r Resource) Configured() bool {
	return !slices.Contains([]string{"hot_thread", "port_exhaustion", "pool_too_small", "worker_pool_exhausted"}, r.Finding)
}

package catalog

import (
	"slices"
	"strings"
)

// Finding is one way in which a stage gives out.
//
// Its texts are templates. {label} is a label of the condition, {measure} a
// measure's value while the finding held, {measure.before} its value before the
// load, and {measure.label} one of its labels. A text with a placeholder that
// has no value is left out, as is a part in [brackets]; of texts separated by
// " || ", the first complete one is used.
type Finding struct {
	ID    string
	Title string
	Layer Layer
	// Subject names what gave out, from the condition's labels.
	Subject string

	// Condition has a series for each subject while the finding holds.
	Condition string
	// Inputs has a series while the condition can be judged, which tells clear from unknown.
	Inputs string
	// Sustained is set when one step, which a rate spreads over a window, is not enough.
	Sustained bool
	// Symptom is set for a queue, which always has a cause elsewhere.
	Symptom bool
	// Conclusive, if set, must have a series for the subject before it can be a cause.
	Conclusive string

	// Overrides, Explains and Floods are the findings that this one accounts
	// for: in its own service, in those that call it, and in those that it calls.
	Overrides, Explains, Floods []string
	// HostWide is set when every service of the host counts as its own.
	HostWide bool

	Measures []Measure
	Evidence []string
	// RuledOut names the finding when it is clear. Unseen names it when it is
	// unknown, with the flag that would show it.
	RuledOut, Unseen string
	// Source is the collector or reading behind Inputs. While it fails for any subject, the finding is unknown.
	Source string

	Severity Severity
	// Summary follows the title in an alert. {value} is the condition's, in Unit.
	Summary string
	Unit    Unit
	// Meaning, Confirm, Do and Dont are the runbook. The last alternative of Do has no placeholder.
	Meaning, Confirm, Do, Dont string
}

// GeneralAdvice is what to do when no measure is at hand.
func (f Finding) GeneralAdvice() string {
	alternatives := strings.Split(f.Do, Alternative)
	return alternatives[len(alternatives)-1]
}

// EachPrefix begins an evidence text that is repeated for the largest few series of its first measure.
const EachPrefix = "each: "

// Measure is a number that a finding's texts quote. Of its series, the largest
// whose labels agree with the subject's is used. A `calls` label agrees when it
// is an address of the subject.
type Measure struct {
	Name string
	Unit Unit
	Expr string
}

// Layer is a stage of a request's path.
type Layer string

// The layers.
const (
	LayerClient   Layer = "client"
	LayerAccept   Layer = "accept_queue"
	LayerNginx    Layer = "nginx"
	LayerProcess  Layer = "process"
	LayerThread   Layer = "thread"
	LayerQueue    Layer = "queue"
	LayerPool     Layer = "pool"
	LayerDatabase Layer = "database"
)

// Severity is an alert's severity label.
type Severity string

// The severities.
const (
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// queues are the findings that are nothing but work waiting, followed by more.
func queues(more ...string) []string {
	return append([]string{"accept_queue_full", "requests_waiting", "pool_waiters"}, more...)
}

// heldWorkers are what follows when a service's requests take too long.
func heldWorkers(more ...string) []string {
	return slices.Concat(queues("workers_blocked", "worker_pool_exhausted", "queue_at_cap", "connection_leak"), more)
}

// backlog is all that piles up in the callers of a slow service.
func backlog(more ...string) []string {
	return slices.Concat(heldWorkers("nginx_worker_connections", "fd_limit", "task_limit", "port_exhaustion", "pool_too_small"), more)
}

package catalog

const (
	listenerSubject = "{listener} ({service}) || {listener}"
	// A counter with labels may have no series until its first rejection.
	judgedQueues  = `queue:length:median < $full_ratio * queue:capacity:max or queue:length:median and queue:capacity:max and queue:rejections:rate`
	socketsUnseen = "sockets (`pinchpoint check` says why)"
)

// queueFindings are the places where work is seen to wait.
func queueFindings() []Finding {
	return []Finding{
		{
			ID: "worker_pool_exhausted", Title: "worker pool exhausted", Layer: LayerPool, Subject: "{kind}/{pool}",
			// Tomcat reports no waiters; its queue shows as unread requests.
			Condition: `pool:full:median{kind=~` + workerKinds + `} and (pool:waiting:median or ` +
				`pool:full:median unless pool:waiters:median unless on (host) (pool:full:median unless on (host) service:waiting:sum))`,
			Inputs:    `pool:slots_limit:sum{kind=~` + workerKinds + `}`,
			Overrides: queues("workers_blocked", "queue_at_cap", "connection_leak"),
			Explains:  backlog(),
			Measures:  poolMeasures(),
			Evidence:  []string{"All {limit} workers were busy[ and {waiters} requests waited][, {wait} each].", "A request held its worker for {hold}."},
			RuledOut:  "worker pools ({in_use} of {limit})", Unseen: "application pools (add --scrape=URL)",
			Severity: Critical, Summary: "all {value} workers are busy and requests wait", Unit: Count,
			Meaning: "A pool that reports its size (PHP-FPM, Tomcat, an executor) is full, with a queue.",
			Confirm: "`ss -lx` or `ss -lt` shows a Recv-Q on PHP-FPM's socket; an executor reports queued tasks.",
			Do:      "raise the pool (pm.max_children, maxThreads) to the request rate times the time a request takes, if memory and the database have room; or shorten what the workers wait for.",
			Dont:    "raise the backlog; requests would only wait longer.",
		},
		{
			ID: "queue_at_cap", Title: "queue at its cap", Layer: LayerQueue, Subject: "{queue} || {server}",
			Condition: `queue:rejections:rate > 0 and queue:length:median >= $full_ratio * queue:capacity:max`,
			Inputs:    judgedQueues,
			Overrides: queues("workers_blocked", "connection_leak"),
			Explains:  backlog(),
			Measures: []Measure{
				{"length", Count, "queue:length:median"},
				{"cap", Count, "queue:capacity:max"},
				{"rejected", PerSecond, "queue:rejections:rate"},
				{"abandoned", PerSecond, "queue:abandonments:rate > 0"},
				{"wait", Seconds, "queue:wait_seconds:mean"},
			},
			Evidence: []string{"The queue stayed at {length} of {cap} and refused {rejected}.", "Those admitted waited {wait}.", "Others gave up at {abandoned}."},
			RuledOut: "application queues ({length} of {cap})", Unseen: "application queues (add --scrape=URL)",
			Severity: Critical, Summary: "it refuses {value}", Unit: PerSecond,
			Meaning: "An application queue, such as a login queue, is flat at its cap while rejections rise. A flat line there is overload, not calm.",
			Confirm: "The application's queue length equals its cap, and its rejection counter rises.",
			Do:      "speed up what drains the queue, or admit clients more slowly and have them back off.",
			Dont:    "raise the cap alone; the same rate gets through after a longer wait.",
		},
		{
			ID: "accept_queue_full", Title: "accept queue full", Layer: LayerAccept, Subject: listenerSubject,
			// Deferred accept raises a listener's drops but not the overflows. Where some queue is
			// seen full, it accounts for the overflows; a burst may come and go between samples.
			Condition: `listener:queue_limit:max and (listener:queue_length:median > listener:queue_limit:max or ` +
				`(listener:drops:rate > 0 and on (host) host:listen_overflows:rate > 0) and (` +
				`listener:queue_length:max > listener:queue_limit:max / 2 or ` +
				`listener:drops:rate <= on (host) group_left () 1.1 * host:handshakes_dropped:rate ` +
				// A load that opens all its connections at once overflows even an ample backlog, but only once.
				`and (listener:queue_limit:max <= 128 or ` + highest("changes("+served("pinchpoint_listener_drops_total")+"[$history])", "service, listener") + ` >= 4) ` +
				`unless on (host) listener:queue_length:median > listener:queue_limit:max))`,
			Inputs: `listener:queue_limit:max`,
			// A queue that never drains says that the server is stuck, not that the backlog is small.
			Conclusive: `listener:queue_limit:max unless listener:queue_length:median > listener:queue_limit:max or ` +
				`listener:queue_limit:max <= 128 and on (host, service) group:threads:avg`,
			Overrides: []string{"requests_waiting", "client_network"},
			Explains:  backlog(),
			Measures: []Measure{
				{"backlog", Count, "listener:queue_limit:max"},
				{"length", Count, "listener:queue_length:median >= 1"},
				{"drops", PerSecond, "listener:drops:rate > 0"},
				{"connect", Seconds, `max without (service, upstream) (` + copyLabel("upstream:connect_seconds:mean", "calls", "upstream") + `)`},
			},
			Evidence: []string{
				"The backlog of {backlog} was full[, with {length} connections waiting].",
				"Handshake packets were dropped at {drops}; each costs its client a second or more.",
				"nginx took {connect} to connect to it.",
			},
			RuledOut: "accept queues", Unseen: socketsUnseen,
			Severity: Warning, Summary: "its backlog of {value} overflows", Unit: Count,
			Meaning: "A listener drops handshakes. That is usually a symptom of a slow server, and the cause when the backlog is small for a burst.",
			Confirm: "`ss -lnt` shows Recv-Q above Send-Q, and `nstat -az TcpExtListenOverflows` rises.",
			Do:      "raise the backlog that the server asks for, and net.core.somaxconn, above the size of a burst.",
			Dont:    "raise it if the queue never drains; then the server is too slow, and clients would wait longer.",
		},
		{
			ID: "requests_waiting", Title: "requests waiting", Layer: LayerAccept, Subject: listenerSubject,
			Condition: `listener:waiting:median unless listener:half_read:median`,
			Inputs:    `listener:queue_limit:max`,
			Symptom:   true,
			Measures:  []Measure{{"waiting", Count, "listener:waiting:median"}, {"oldest", Seconds, "listener:oldest_wait_seconds:median"}},
			Evidence:  []string{"{waiting} requests waited unread or unaccepted[, the oldest for {oldest}]."},
			Unseen:    socketsUnseen,
			Severity:  Warning, Summary: "{value} have arrived and not been read", Unit: Count,
			Meaning: "Requests have reached the host, and the server has not got to them. This shows a queue, not its cause.",
			Confirm: "`ss -tn` shows a Recv-Q on the server's side of its connections.",
			Do:      "look at the service's CPU, busiest thread and thread waits, which tell why.",
			Dont:    "blame the network; the bytes have arrived.",
		},
		{
			ID: "pool_waiters", Title: "pool waiters", Layer: LayerPool, Subject: poolSubject,
			Condition: `pool:waiting:median{kind!~` + workerKinds + `} or ` + unreportedWaiters,
			Inputs:    `pool:waiters:median`,
			Symptom:   true,
			Measures:  poolMeasures(),
			Evidence:  []string{"{waiters} clients waited[, with {in_use} of {limit} slots busy]. || " + unreportedEvidence, "A slot was held for {hold}."},
			Severity:  Warning, Summary: "{value} clients wait for a slot", Unit: Count,
			Meaning: "Clients wait for a pool's slots. How long slots are held, and by what, tells whether the pool or the database is at fault.",
			Confirm: "`cl_waiting` in PgBouncer's `SHOW POOLS`, or the application's pool metrics.",
			Do:      "look at what the database's sessions are doing, and at what the application does while it holds a slot.",
			Dont:    "enlarge the pool before you know the hold time.",
		},
	}
}

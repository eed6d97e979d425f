package collector

// poolMetrics is the one model of a pool, whichever server it belongs to. The
// labels are kind, pool, server and, for PgBouncer, user.
type poolMetrics struct {
	inUse, limit, idle, waiters, oldestWait            *Metric
	acquisitions, waitSeconds, holdSeconds, rejections *Metric
}

func declarePoolMetrics(d *declared) poolMetrics {
	labels := []string{"kind", "pool", "server", "user"}
	return poolMetrics{
		inUse:        d.gauge("pool_slots_in_use", "Slots of the pool that are doing work.", labels...),
		limit:        d.gauge("pool_slots_limit", "Most slots that the pool may have. Left out when there is no limit.", labels...),
		idle:         d.gauge("pool_slots_idle", "Slots that exist and are free.", labels...),
		waiters:      d.gauge("pool_waiters", "Clients that wait for a slot.", labels...),
		oldestWait:   d.gauge("pool_oldest_wait_seconds", "How long the first client in the queue has waited.", labels...).mergedByMax(),
		acquisitions: d.counter("pool_acquisitions_total", "Times that a slot was used.", labels...),
		waitSeconds:  d.counter("pool_wait_seconds_total", "Time that clients waited before they got a slot.", labels...),
		holdSeconds:  d.counter("pool_hold_seconds_total", "Time that clients held a slot.", labels...),
		rejections:   d.counter("pool_rejections_total", "Clients that were turned away for want of a slot.", labels...),
	}
}

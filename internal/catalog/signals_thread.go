package catalog

import "fmt"

// blockedStates are the waits that keep a thread from taking new work.
const blockedStates = `state=~"socket|sleeping|lock|disk|other|client"`

func threadSignals() []Signal {
	const group = "service, group"
	threads := func(matchers ...string) string { return served("pinchpoint_thread_group_threads", matchers...) }
	// A state's series may begin mid-window, so averages divide by the service's own sample count.
	average := func(by string, matchers ...string) string {
		return fmt.Sprintf("%s / on (host, service) group_left () service:samples:count",
			total("sum_over_time("+threads(matchers...)+"[$window])", by))
	}
	calls := threads(`state=~"socket|sleeping|lock|other"`)
	return []Signal{
		{"service:samples:count", "Samples in the window.", highest("count_over_time("+served("pinchpoint_service_threads")+"[$window])", "service")},
		{"group:threads:avg", "Threads of a group.", average(group)},
		{"group:blocked_threads:avg", "Threads of a group that sit in a blocking call.", average(group, blockedStates)},
		{"group:calling_threads:avg", "Threads of a group that wait on a peer or sleep.", average(group, `state=~"socket|sleeping"`)},
		{"group:wakeups:rate", "Times a second that a group's threads wake.", total(rate(served("pinchpoint_thread_group_wakeups_total")), group)},
		{"group:newly_blocked:max", "Blocked threads of a group that was not blocked earlier, as a background task always is.",
			highest(fmt.Sprintf("%[1]s > 2 * min_over_time(%[1]s[$history]) or (%[1]s > 0 and count_over_time(%[1]s[$history]) < ignoring (group, state) group_left () count_over_time(%[2]s[$history]))",
				calls, served("pinchpoint_service_threads")), group)},
		{"service:lock_threads:avg", "Threads that wait for a lock.", average("service", `state="lock"`)},
		{"service:disk_threads:avg", "Threads that wait for the disk.", average("service", `state="disk"`)},
		{"service:active_threads:avg", "Threads that run or wait to run.", average("service", `state=~"running|runnable"`)},
	}
}

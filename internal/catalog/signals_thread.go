package catalog

import "fmt"

// blockedStates are the waits that keep a thread from taking new work.
const blockedStates = `state=~"socket|sleeping|lock|disk|other|client"`

// notHousekeeping leaves out the JVM's own threads, which sleep and take locks but serve no request.
const notHousekeeping = `group!~"C CompilerThre|Common-Cleaner|Finalizer|Sweeper thread|VM .*|GC Thread#|G [A-Z].*"`

func threadSignals() []Signal {
	const group = "service, group"
	threads := func(matchers ...string) string {
		return served("pinchpoint_thread_group_threads", append(matchers, notHousekeeping)...)
	}
	// A state's series may begin mid-window, so averages divide by the service's own sample count.
	average := func(by string, matchers ...string) string {
		return fmt.Sprintf("%s / on (host, service) group_left () service:samples:count",
			total("sum_over_time("+threads(matchers...)+"[$window])", by))
	}
	calls := threads(`state=~"socket|sleeping|lock|other"`)
	return []Signal{
		{"service:samples:count", "Samples in the window.", highest("count_over_time("+served("pinchpoint_service_threads")+"[$window])", "service")},
		{"group:threads:avg", "Threads of a group.", average(group)},
		{"group:wakeups:rate", "Times a second that a group's threads wake.", total(rate(served("pinchpoint_thread_group_wakeups_total")), group)},
		{"group:newly_blocked:max", "Blocked threads of a group that was not blocked earlier, as a background task always is.",
			highest(fmt.Sprintf("%[1]s > 2 * min_over_time(%[1]s[$history]) or (%[1]s > 0 and count_over_time(%[1]s[$history]) < ignoring (group, state) group_left () count_over_time(%[2]s[$history]) - 1)",
				calls, served("pinchpoint_service_threads")), group)},
		{"group:involved:avg", "Threads of a group that does the load's work. A timer sleeps, and a supervisor reads a socket pair, with or without it.",
			`group:threads:avg and (group:newly_blocked:max or ` + average(group, `state=~"client|lock|disk"`) + ` > 0 or ` +
				highest(peak(served("pinchpoint_thread_group_blocked_threads")), group) + ` > 0 or ` + average(group, `state="socket"`) + ` > 2 or ` +
				`group:wakeups:rate >= group:threads:avg / 2 and group:threads:avg > 2 or group:wakeups:rate{group=~"main|workers"} >= 1.5)`},
		{"group:blocked_threads:avg", "Those of them that sit in a blocking call.", average(group, blockedStates) + " and group:involved:avg"},
		{"group:calling_threads:avg", "Those of them that wait on a peer or sleep.", average(group, `state=~"socket|sleeping"`) + " and group:involved:avg"},
		{"group:idle_threads:avg", "Threads of a group that wait for work, or in a way that looks the same.", average(group, `state="idle"`)},
		{"group:shared_wait_threads:median", "Those of them that wait on the same thing as another.", highest(typical(served("pinchpoint_thread_group_shared_wait_threads")), group)},
		{"group:calling_threads:peak", "Most threads of a group that were in one kind of blocking call in the window.", highest(peak(calls), group)},
		{"service:jvms:sum", "Processes that are JVMs.", total(served("pinchpoint_thread_group_threads", `group="VM Thread"`), "service")},
		{"service:lock_threads:avg", "Threads that wait for a lock.", average("service", `state="lock"`)},
		{"service:disk_threads:avg", "Threads that wait for the disk.", average("service", `state="disk"`)},
		{"service:active_threads:avg", "Threads that run or wait to run.", average("service", `state=~"running|runnable"`)},
	}
}

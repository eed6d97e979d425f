package main

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// keepToOneCore runs our goroutines in turn, unless GOMAXPROCS is set. Waking other
// cores for a scrape's short tasks costs more than the tasks, and those cores are
// the watched server's. A call that blocks in the kernel still holds up nothing else.
func keepToOneCore() (restore func()) {
	if os.Getenv("GOMAXPROCS") != "" {
		return func() {}
	}
	runtime.GOMAXPROCS(1)
	return runtime.SetDefaultGOMAXPROCS
}

// relaxTimers lets the kernel wake our threads a little late. While any goroutine runs, Go's
// monitor thread otherwise wakes every 20 µs, which is a tenth of a scrape's cost.
// It waits for every thread, so it must come before the sources, which can get stuck in the kernel.
func relaxTimers() {
	const slack = 2 * time.Millisecond
	// A build with cgo refuses, and merely costs more.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack.Nanoseconds()), 0)
}

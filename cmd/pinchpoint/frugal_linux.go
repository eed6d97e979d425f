package main

import (
	"os"
	"runtime"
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

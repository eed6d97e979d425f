package sources

import (
	"context"
	"time"

	"github.com/pinchpoint/pinchpoint/collector"
	"github.com/pinchpoint/pinchpoint/internal/cgroup"
	"github.com/pinchpoint/pinchpoint/internal/fresh"
	"github.com/pinchpoint/pinchpoint/internal/usage"
	"github.com/pinchpoint/pinchpoint/internal/wait"
)

// processes is the collectors of what services consume and what limits them. It has no flags.
type processes struct{}

func (processes) collectorNames() []string {
	return []string{"process", "threads", "cgroup", "systemd", "host"}
}

func (processes) open(env *environment) ([]collector.Entry, error) {
	tracker := usage.NewTracker(env.procFS)
	readings := fresh.NewSource(env.timeout, func(ctx context.Context) (*usage.Reading, error) {
		snapshot, err := env.host.Services.Get(ctx)
		if err != nil {
			return nil, err
		}
		reading := tracker.Read(snapshot, time.Now())
		env.discoverer.Confirm(reading.Unchanged)
		return reading, nil
	})
	return []collector.Entry{
		{Name: "process", Collector: collector.NewProcess(readings)},
		{Name: "threads", Collector: collector.NewThreads(readings, env.host.Sockets, wait.NewTracker(env.procFS))},
		{Name: "cgroup", Collector: collector.NewCgroup(env.host.Services, cgroup.NewReader(env.procFS, env.sysPath))},
		{Name: "systemd", Collector: collector.NewSystemd(env.host.Services)},
		{Name: "host", Collector: collector.NewHost(env.procFS)},
	}, nil
}

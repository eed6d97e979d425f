package sourceflags

import (
	"context"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinchpoint/pinchpoint/collector"
	"github.com/pinchpoint/pinchpoint/internal/exporter/sharedread"
	"github.com/pinchpoint/pinchpoint/internal/host/service"
	"github.com/pinchpoint/pinchpoint/internal/host/socket"
	"github.com/pinchpoint/pinchpoint/internal/host/timing"
)

// serviceFlags choose the services. They fill in environment.host.
type serviceFlags struct{ units, processes *[]string }

func addServiceFlags(cmd *kingpin.CmdClause) *serviceFlags {
	return &serviceFlags{
		units: cmd.Flag("unit", "Watch this systemd service; globs are allowed. Repeatable. With neither --unit nor --process, every service that listens on a socket is watched.").
			PlaceHolder("NAME").Strings(),
		processes: cmd.Flag("process", "Watch the processes whose command line matches REGEX, and their descendants, as the service NAME. Repeatable.").
			PlaceHolder("NAME=REGEX").Strings(),
	}
}

func (*serviceFlags) collectorNames() []string { return []string{"services", "sockets", "requests"} }

func (f *serviceFlags) open(env *environment) ([]collector.Entry, error) {
	selection, err := service.ParseSelection(*f.units, *f.processes)
	if err != nil {
		return nil, err
	}
	env.discoverer = service.NewDiscoverer(service.Config{ProcPath: env.procFS.Root(), SysPath: env.sysPath, Selection: selection, LoadPID: env.LoadPID})
	env.host.Services = sharedread.NewSource(env.timeout, env.discoverer.Scan)
	census := socket.Config{Proc: env.procFS, Databases: env.databases, Services: env.host.Services.Get}
	if selection.Automatic() {
		census.Adopt = func(ctx context.Context, clients []service.Process) (*service.Snapshot, error) {
			env.discoverer.Adopt(clients)
			return env.host.Services.Get(sharedread.Since(ctx, time.Now()))
		}
	}
	env.host.Sockets = sharedread.NewSource(env.timeout, socket.NewReader(census).Read)
	return []collector.Entry{
		{Name: "services", Named: !selection.Automatic(), Collector: collector.NewServices(env.host)},
		{Name: "sockets", Collector: collector.NewSockets(env.host, env.procFS)},
		{Name: "requests", Collector: collector.NewRequests(env.host, timing.Config{ProcPath: env.procFS.Root(), RunsLoad: env.LoadPID != nil}, env.Recording)},
	}, nil
}

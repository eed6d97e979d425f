// Package timing times the requests and calls of watched services, with an eBPF program that reads no payload.
package timing

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/exporter/histogram"
	"github.com/pinchpoint/pinchpoint/internal/host/service"
)

// The reasons that the program cannot be loaded, other than a lack of permission.
var (
	ErrNoTypes   = errors.New("the kernel does not describe its types in /sys/kernel/btf/vmlinux")
	ErrOldKernel = errors.New("the kernel refuses the program")
)

// Config says how to find the processes.
type Config struct {
	ProcPath string
	// RunsLoad is set when our children are the load command.
	RunsLoad bool
}

// Timer holds the program in the kernel. Nothing is pinned, so the kernel drops
// it all with our descriptors, however we exit. Calls must not overlap.
type Timer struct {
	Config
	// TimesUnix is set when the kernel has the hooks for unix sockets.
	TimesUnix bool

	objects *ebpf.Collection
	hooks   []link.Link
	watchlist
	reader
}

// Layout is that of the kernel's histograms, in nanoseconds. It reaches from 4 µs to 34 minutes.
func Layout() *histogram.Layout {
	classic := []int64{100_000, 250_000, 500_000}
	for _, ms := range histogram.UsualMilliseconds() {
		classic = append(classic, ms*int64(time.Millisecond))
	}
	return histogram.NewLayout(float64(time.Second), -18, 11, classic)
}

// Open loads the program. It times nothing until Watch, but knows our own connections from now on.
func Open(config Config) (*Timer, error) {
	self, err := os.Readlink(config.ProcPath + "/self")
	if err != nil {
		return nil, err
	}
	selfPID, _ := strconv.Atoi(self) // a procfs has a number there
	defer debug.FreeOSMemory()       // the kernel's types are several megabytes, and not needed again
	t := &Timer{Config: config, watchlist: newWatchlist(), reader: newReader()}
	if err := t.load(selfPID); err != nil {
		return nil, err
	}
	if err := errors.Join(t.openSlots(), t.attach(), t.watchProcesses(&service.Snapshot{Self: service.Process{PID: selfPID}})); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Timer) load(selfPID int) error {
	spec, err := loadKernel()
	if err != nil {
		return err
	}
	// This is the quickest way to learn that we may not.
	probe, err := ebpf.NewMap(spec.Maps[kernelMapSpareTickets])
	if err != nil {
		return refusal(err)
	}
	_ = probe.Close()
	types := btf.NewCache()
	kernel, err := types.Kernel()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoTypes, err)
	}
	_, err = kernel.AnyTypeByName("btf_trace_sock_recv_length")
	needless := []string{kernelProgArrival, kernelProgReading}
	if t.TimesUnix = err == nil; t.TimesUnix {
		needless = []string{kernelProgTcpArrival, kernelProgTcpReading}
	}
	for _, name := range needless {
		delete(spec.Programs, name)
	}
	if err := t.setConstants(spec, selfPID); err != nil {
		return err
	}
	t.objects, err = ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Cache: types})
	return refusal(err)
}

// refusal tells a lack of permission from all else. The verifier's refusals are EACCES too.
func refusal(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("loading the eBPF program: %w", unix.EPERM) // the library's text blames a limit that Linux 5.11 dropped
	}
	return fmt.Errorf("%w: %s", ErrOldKernel, err.Error())
}

func (t *Timer) setConstants(spec *ebpf.CollectionSpec, selfPID int) error {
	// PIDs are those of the procfs, which may be of a namespace above ours.
	inProcfs := "/self"
	if selfPID != os.Getpid() {
		inProcfs = "/1"
	}
	var network, pids unix.Stat_t
	if err := errors.Join(unix.Stat(t.ProcPath+"/self/ns/net", &network), unix.Stat(t.ProcPath+inProcfs+"/ns/pid", &pids)); err != nil {
		return fmt.Errorf("reading the namespaces in %s: %w", t.ProcPath, err)
	}
	var bounds [len(kernelTotals{}.Answered)]int64
	last := copy(bounds[:], t.layout.Upper) - 1
	for cell := last; cell < len(bounds); cell++ {
		bounds[cell] = math.MaxInt64
	}
	return errors.Join(
		spec.Variables[kernelVarNetwork].Set(uint32(network.Ino)),
		spec.Variables[kernelVarPidNamespace].Set(uint32(pids.Ino)),
		spec.Variables[kernelVarBounds].Set(bounds),
		spec.Variables[kernelVarPeriod].Set(t.period),
	)
}

func (t *Timer) attach() error {
	for _, program := range t.objects.Programs {
		hook, err := link.AttachTracing(link.TracingOptions{Program: program})
		if err != nil {
			return refusal(err)
		}
		t.hooks = append(t.hooks, hook)
		_ = program.Close() // the hook holds it, and descriptors may be scarce
	}
	for _, name := range []string{kernelMapOurs, kernelMapTcpConnections, ".rodata"} {
		_ = t.objects.Maps[name].Close() // only the programs use these
	}
	return nil
}

// Close takes the program out of the kernel.
func (t *Timer) Close() {
	for _, hook := range t.hooks {
		_ = hook.Close() // a descriptor is gone whatever close says
	}
	t.objects.Close()
}

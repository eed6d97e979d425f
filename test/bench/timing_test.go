//go:build bench

package bench

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/prometheus/procfs"

	"github.com/pinchpoint/pinchpoint/internal/record/loadtool"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	timedRequests = "pinchpoint_listener_request_duration_seconds_count"
	timedCalls    = "pinchpoint_peer_call_duration_seconds_count"
	noTiming      = "--no-collector.requests"
)

// costOfTiming is a small difference between large figures, so short runs take turns, and the median difference counts.
func costOfTiming(t *testing.T) {
	const rounds = 21
	// On loopback each end pays for the other's arrivals, so both are measured. One core keeps wake-ups out of it.
	nginx := testbed.StartNginx(t, `events {} http { access_log off; keepalive_requests 100000000; server { listen `+nginxAddress+`; return 200 ok; } }`)
	testbed.Run(t, "taskset", "--pid", "1", strconv.Itoa(nginx.Workers()[0]))
	// Go starts the load from this process, so that makes the load a watched service's.
	server, client := "--process=nginx=^nginx", "--process=client=bench.test"
	ways := []struct {
		work            string
		flags           []string
		requests, calls bool
		// empty is set for the kernel's floor.
		empty bool
		added []float64
	}{
		{work: "Timing a request, with both ends watched", flags: []string{server, client}, requests: true, calls: true},
		{work: "The same, with only the server watched", flags: []string{server}, requests: true},
		{work: "The same, with neither watched", flags: []string{"--process=none=^none$"}},
		{work: "The same hooks, with programs that only read the clock", flags: []string{server, noTiming}, empty: true},
	}
	for range rounds {
		for i := range ways {
			way := &ways[i]
			without, _, _ := microsecondsARequest(t, nginx, []string{way.flags[0], noTiming})
			var hooks []link.Link
			if way.empty {
				hooks = attachClockReaders(t)
			}
			with, requests, scrape := microsecondsARequest(t, nginx, way.flags)
			for _, hook := range hooks {
				must(t, hook.Close())
			}
			for metric, wanted := range map[string]bool{timedRequests: way.requests, timedCalls: way.calls} {
				if got := scrape.Sum(metric); wanted && math.Abs(got-requests) > requests/100 || !wanted && got > 0 {
					t.Fatalf("%s: %s is %v after %v requests", way.work, metric, got, requests)
				}
			}
			way.added = append(way.added, with-without)
		}
	}
	for _, way := range ways {
		slices.Sort(way.added)
		// Nineteen times in twenty, the true median of 21 lies between these.
		low, median, high := way.added[5], way.added[rounds/2], way.added[15]
		must, aim := "", ""
		if way.requests {
			must, aim = judged("0.6 µs", median <= 0.6), judged("0.3 µs", median <= 0.3)
		}
		peersTable().add(t, way.work, fmt.Sprintf("%.2f µs (%.2f to %.2f)", median, low, high), "", "", must, aim)
	}
}

// attachClockReaders is the least that any program can do at an arrival, a read and a write.
func attachClockReaders(t *testing.T) (hooks []link.Link) {
	t.Helper()
	for _, name := range []string{"sk_data_ready", "sock_recv_length", "net_dev_queue"} {
		program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
			Type: ebpf.Tracing, AttachType: ebpf.AttachTraceRawTp, AttachTo: name, License: "Dual MIT/GPL",
			Instructions: asm.Instructions{asm.FnKtimeGetNs.Call(), asm.Mov.Imm(asm.R0, 0), asm.Return()},
		})
		must(t, err)
		hook, err := link.AttachTracing(link.TracingOptions{Program: program})
		must(t, err, program.Close())
		hooks = append(hooks, hook)
	}
	return hooks
}

// microsecondsARequest is the CPU time of nginx, wrk and Pinchpoint over a second of load and one scrape.
func microsecondsARequest(t *testing.T, nginx *testbed.Nginx, flags []string) (microseconds, requests float64, scrape testbed.Scrape) {
	t.Helper()
	ours := startPinchpoint(t, exactly(), flags...)
	defer ours.process.Stop()
	ours.scrape(t)
	before := familyCPU(t, nginx.PID) + ours.cpu(t)
	wrk, output := exec.CommandContext(t.Context(), "taskset", "1", "wrk", "--threads=1", "--connections=64", "--duration=1s", "http://"+nginxAddress+"/"), loadtool.NewReader()
	wrk.Stdout = output
	must(t, wrk.Run())
	scrape = ours.scrape(t)
	used := familyCPU(t, nginx.PID) + ours.cpu(t) - before + wrk.ProcessState.UserTime() + wrk.ProcessState.SystemTime()
	summary, ok := output.Summary()
	if !ok {
		t.Fatal("wrk gave no summary")
	}
	return float64(used) / float64(time.Microsecond) / summary.Requests, summary.Requests, scrape
}

func memoryOfTiming(t *testing.T) {
	const sockets = 100_000
	fixture := startFixture(t, "sockets", sockets)
	connected := exactly(want(sockets/2, "pinchpoint_listener_connections", inFixture), want(sockets/2, "pinchpoint_peer_connections", inFixture))
	without := startPinchpoint(t, connected, noTiming)
	without.await(t)

	idle := kernelMemory(t)
	with := startPinchpoint(t, connected)
	with.await(t)
	loaded := kernelMemory(t)
	must(t, syscall.Kill(-fixture.PID, syscall.SIGUSR1))
	with.verify = exactly(want(sockets/2, timedRequests, inFixture), want(sockets/2, timedCalls, inFixture))
	with.await(t)
	busy := kernelMemory(t)

	costs := costPerScrape(t, with, without)
	added := (float64(costs[0].peak) - float64(costs[1].peak)) / mebibyte
	peersTable().add(t, "What timing adds to peak memory, beside 100,000 sockets", figure(added)+" MiB", "", "", judged("10 MiB", added <= 10), "")
	peersTable().add(t, "Kernel memory at the start, and for 100,000 timed sockets", figure(loaded-idle)+" MiB, and "+figure(busy-loaded)+" MiB", "", "", "", "")
}

// kernelMemory is the mebibytes that the whole kernel cannot give back.
func kernelMemory(t *testing.T) float64 {
	t.Helper()
	fs, err := procfs.NewDefaultFS()
	must(t, err)
	info, err := fs.Meminfo()
	must(t, err)
	return float64(*info.SUnreclaimBytes+*info.VmallocUsedBytes) / mebibyte
}

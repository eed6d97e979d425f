//go:build integration

package integration

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/cilium/ebpf"

	"github.com/pinchpoint/pinchpoint/internal/host/timing"
	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestCompiledProgramMatchesItsSource(t *testing.T) {
	dir := testbed.TempDir(t)
	testbed.Run(t, "make", "-C", testbed.Repository(t), "bpf", "BPF_DIR="+dir)
	for _, name := range []string{"kernel_bpfel.o", "kernel_bpfel.go"} {
		fresh, err := os.ReadFile(filepath.Join(dir, name))
		committed, otherErr := os.ReadFile(testbed.Repository(t, "internal/host/timing", name))
		if err = errors.Join(err, otherErr); err != nil || !bytes.Equal(fresh, committed) {
			t.Errorf("%s is out of date: run `make bpf` (%v)", name, err)
		}
	}
}

func TestNothingStaysInTheKernelAfterAKill(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		e := testbed.StartExporter(t)
		e.Scrape(t)
		held := testbed.Run(t, "sh", "-c", fmt.Sprintf("cat /proc/%d/fdinfo/* || true", e.PID))
		objects := regexp.MustCompile(`(prog|map)_id:\s+(\d+)`).FindAllStringSubmatch(held, -1)
		remaining := func() (count int) {
			for _, object := range objects {
				id, _ := strconv.Atoi(object[2])
				// Opening one would keep it alive.
				next, _ := ebpf.MapGetNextID(ebpf.MapID(id - 1))
				if object[1] == "prog" {
					program, _ := ebpf.ProgramGetNextID(ebpf.ProgramID(id - 1))
					next = ebpf.MapID(program)
				}
				if int(next) == id {
					count++
				}
			}
			return count
		}
		if len(objects) < 10 || remaining() != len(objects) {
			t.Fatalf("%d of these are in the kernel: %v", remaining(), objects)
		}
		e.Stop()
		testbed.Eventually(t, func() error {
			if count := remaining(); count > 0 {
				return fmt.Errorf("%d programs and maps remain", count)
			}
			return nil
		})
	})
}

func TestWithoutTheCapabilitiesOnlyTimingIsMissing(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startLink(t, "shop", 8001)
		without := []string{"setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin"}
		scrape := testbed.StartExporterBehind(t, without).Scrape(t)
		if err := errors.Join(scrape.Equals(1, "pinchpoint_unreadable", "reading=request_timing"), scrape.Equals(128, "pinchpoint_listener_queue_limit", "service=shop")); err != nil {
			t.Error(err)
		}
		wantNoFigure(t, scrape, "listener_requests_in_flight")
		mentions(t, testbed.Run(t, append(without, testbed.Binary(), "check")...), "operation not permitted", "CAP_BPF and CAP_PERFMON")

		run := invoke(t, append(without, briskRun("--output=json", "--", "ab", "-q", "-n200", "http://127.0.0.1:8001/")...)...).exits(t, 0)
		if result := run.result(t); result.Traffic.Requests != 200 || len(result.Time) > 0 {
			t.Errorf("got %+v and %v", result.Traffic, result.Time)
		}
	})
}

func TestAFullMapIsCountedAndFlagged(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		// Listening makes this process a service. It then calls itself at more addresses than there is room for.
		listener, err := net.Listen("tcp4", ":8001")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		call := func(first, count int) {
			for i := first; i < first+count; i++ {
				client, err := net.Dial("tcp", fmt.Sprintf("127.1.%d.%d:8001", i/200, 1+i%200))
				if err != nil {
					t.Fatal(err)
				}
				server, _ := listener.Accept()
				_, _ = client.Close(), server.Close()
			}
		}
		const opened, dropped, room = "pinchpoint_peer_connections_opened_total", "pinchpoint_request_timing_dropped_total", "reading=request_timing_room"
		e := testbed.StartExporter(t)
		e.Scrape(t)
		call(0, timing.MaxPlaces+100)
		full := e.Scrape(t)
		if err := full.Equals(1, "pinchpoint_unreadable", room); err != nil || full.Sum(opened)+full.Sum(dropped) < timing.MaxPlaces+100 || len(full.Select(opened)) > 33 {
			t.Errorf("%v; %v opened in %d series, %v dropped", err, full.Sum(opened), len(full.Select(opened)), full.Sum(dropped))
		}

		// Idle peers make room.
		e.Scrape(t)
		before := e.Scrape(t)
		call(2000, 10)
		after := e.Scrape(t)
		if err := errors.Join(after.Equals(before.Sum(opened)+10, opened), after.Equals(before.Sum(dropped), dropped)); err != nil {
			t.Error(err)
		}
		wantNoFigure(t, after, "unreadable", room)
	})
}

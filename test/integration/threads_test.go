//go:build integration

package integration

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	waitingServer = "127.0.0.1:8080"
	silentPeer    = "127.0.0.1:9090"
)

// startWaitingServer runs a program of testdata/waits, and a peer that never answers it.
// The peer hangs up when the listener that is returned closes.
func startWaitingServer(t *testing.T, runtime ...string) (*testbed.Process, net.Listener) {
	t.Helper()
	peer, err := new(net.ListenConfig).Listen(t.Context(), "tcp", silentPeer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = peer.Close() })
	server := testbed.Start(t, append(runtime, "8080", "9090")...)
	testbed.AwaitListener(t, waitingServer)
	return server, peer
}

func orderWaits(t *testing.T, orders string) {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", waitingServer)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.Write([]byte(orders)); err != nil {
		t.Fatal(err)
	}
}

// awaitThreads waits for one scrape to show the counts, by "group state".
func awaitThreads(t *testing.T, e *testbed.Exporter, want map[string]float64) (scrape testbed.Scrape) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		scrape = e.Scrape(t)
		for key, count := range want {
			group, state, _ := strings.Cut(key, " ")
			err = errors.Join(err, scrape.Equals(count, "pinchpoint_thread_group_threads", "service=app", "group="+group, "state="+state))
		}
		if err != nil {
			return fmt.Errorf("%w\n%v", err, scrape.Select("pinchpoint_thread_group_threads"))
		}
		return nil
	})
	return scrape
}

func awaitBlockedOnPeer(t *testing.T, e *testbed.Exporter, group string, want float64) {
	t.Helper()
	testbed.Eventually(t, func() error {
		return e.Scrape(t).Equals(want, "pinchpoint_thread_group_blocked_threads", "group="+group, "peer="+silentPeer)
	})
}

func TestThreadsOfAJVM(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		_, peer := startWaitingServer(t, "java", "-XX:TieredStopAtLevel=1", "testdata/waits/Pools.java")
		e := testbed.StartExporter(t, "--process=app=^java")
		awaitThreads(t, e, map[string]float64{"reading- idle": 4, "timed- idle": 4, "sleeping- idle": 4})

		orderWaits(t, "rrrrrrtttssss")
		awaitThreads(t, e, map[string]float64{"reading- socket": 4, "reading- idle": 0, "timed- socket": 3, "timed- idle": 1, "sleeping- sleeping": 4})
		awaitBlockedOnPeer(t, e, "reading-", 4)
		awaitBlockedOnPeer(t, e, "timed-", 3)

		_ = peer.Close()
		awaitThreads(t, e, map[string]float64{"reading- socket": 0, "reading- idle": 4, "timed- idle": 4})
	})
}

func TestThreadsOfNode(t *testing.T) {
	for order, state := range map[string]string{"w": "lock", "c": "other"} {
		t.Run(state, func(t *testing.T) {
			testbed.Isolate(t, func(t *testing.T) {
				startWaitingServer(t, "node", "testdata/waits/loop.js")
				e := testbed.StartExporter(t, "--process=app=^node")
				awaitThreads(t, e, map[string]float64{"main idle": 1})
				orderWaits(t, order)
				awaitThreads(t, e, map[string]float64{"main idle": 0, "main " + state: 1})
			})
		})
	}
}

func TestThreadsOfPython(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server, _ := startWaitingServer(t, systemPython, "testdata/waits/pool.py")
		e := testbed.StartExporter(t, watchPython)
		awaitThreads(t, e, map[string]float64{"main idle": 1, "python idle": 4})

		silentClient, err := new(net.Dialer).DialContext(t.Context(), "tcp", waitingServer)
		if err != nil {
			t.Fatal(err)
		}
		awaitThreads(t, e, map[string]float64{"main client": 1})
		_ = silentClient.Close()

		orderWaits(t, "rrrr")
		awaitBlockedOnPeer(t, e, "python", 4)
		server.Signal(syscall.SIGSTOP)
		awaitThreads(t, e, map[string]float64{"main other": 1, "python other": 4})
	})
}

func TestThreadsUnderPythonsInterpreterLock(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startWaitingServer(t, systemPython, "testdata/waits/pool.py")
		e := testbed.StartExporter(t, watchPython)
		orderWaits(t, "cccc")
		awaitThreads(t, e, map[string]float64{"main idle": 1, "python lock": 3})
	})
}

func TestThreadsWithLessPrivilege(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startWaitingServer(t, systemPython, "testdata/waits/pool.py")
		orderWaits(t, "rr")
		with := func(capabilities string) *testbed.Exporter {
			wrapper := []string{"setpriv", "--reuid=61002", "--regid=61002", "--clear-groups", "--inh-caps=" + capabilities, "--ambient-caps=" + capabilities}
			return testbed.StartExporterBehind(t, wrapper, watchPython)
		}
		awaitBlockedOnPeer(t, with("+sys_ptrace,+dac_read_search"), "python", 2)

		coarse := awaitThreads(t, with("+sys_ptrace"), map[string]float64{"main idle": 1, "python idle": 2, "python unknown": 2})
		blind := with("-all").Scrape(t)
		if err := errors.Join(
			coarse.Equals(1, "pinchpoint_unreadable", "reading=blocked_peers", "subject=app"),
			blind.Equals(1, "pinchpoint_unreadable", "reading=thread_waits", "subject=app"),
			blind.Equals(5, "pinchpoint_service_threads", "service=app"),
		); err != nil {
			t.Error(err)
		}
		if shown := blind.Select("pinchpoint_thread_group_threads"); len(shown) > 0 {
			t.Errorf("waits that cannot be read are shown as %v", shown)
		}
	})
}

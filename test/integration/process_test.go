//go:build integration

package integration

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// startPython runs a script as the service "app", once it has printed "ready".
func startPython(t *testing.T, script string, wrapper ...string) *testbed.Process {
	t.Helper()
	path := testbed.WriteFile(t, testbed.TempDir(t), "watched.py", "import ctypes, os, resource, signal, socket, threading, time\n"+script)
	p := testbed.Start(t, append(wrapper, systemPython, "-u", path)...)
	awaitPrinted(t, p, "ready")
	return p
}

const (
	// systemPython is named in full, since the python3 on the PATH may be a wrapper that forks.
	systemPython = "/usr/bin/python3"
	watchPython  = "--process=app=^" + systemPython
)

func awaitPrinted(t *testing.T, p *testbed.Process, word string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if !strings.Contains(p.Output(), word) {
			return fmt.Errorf("%q is not printed yet", word)
		}
		return nil
	})
}

func printedNumber(t *testing.T, argv ...string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(testbed.Run(t, argv...), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestProcessFiguresEqualPsAndLs(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		p := startPython(t, `
name = lambda text: ctypes.CDLL(None).prctl(15, text, 0, 0, 0)
def rest(text):
    name(text)
    time.sleep(600)
resource.setrlimit(resource.RLIMIT_NOFILE, (300, 400))
files = [open(os.devnull) for _ in range(17)]
for text in [b"worker-\xc3", b"worker-\xc4"] * 3:
    threading.Thread(target=rest, args=[text]).start()
name(b"a) R 1 (\nb")
while time.process_time() < 1.1: pass
server = socket.create_server(("127.0.0.1", 0))
print("ready")
server.accept()`)
		e := testbed.StartExporter(t, watchPython)
		pid := strconv.Itoa(p.PID)
		ps := func(column string) float64 { return printedNumber(t, "ps", "-o", column+"=", "-p", pid) }
		testbed.Eventually(t, func() error {
			s, open := e.Scrape(t), float64(len(strings.Fields(testbed.Run(t, "ls", "/proc/"+pid+"/fd"))))
			if cpu := s.Sum("pinchpoint_process_cpu_seconds_total", "pid="+pid); math.Floor(cpu) != ps("cputimes") || cpu != s.Sum("pinchpoint_service_cpu_seconds_total") {
				return fmt.Errorf("CPU time is %v, and ps says %v", cpu, ps("cputimes"))
			}
			// The kernel sums its per-CPU page counts exactly for ps, and roughly for the stat file.
			if rss := s.Sum("pinchpoint_process_resident_memory_bytes", "pid="+pid); math.Abs(rss/1024/ps("rss")-1) > 0.1 {
				return fmt.Errorf("resident memory is %v, and ps says %v KiB", rss, ps("rss"))
			}
			return errors.Join(
				s.Equals(ps("nlwp"), "pinchpoint_process_threads", "service=app", "pid="+pid),
				s.Equals(7, "pinchpoint_service_threads"),
				s.Equals(open, "pinchpoint_process_open_fds", "pid="+pid),
				s.Equals(300, "pinchpoint_process_max_fds", "pid="+pid),
				s.Equals(300-open, "pinchpoint_service_fd_headroom"),
				s.Equals(printedNumber(t, "env", "-i", "nproc"), "pinchpoint_service_allowed_cpus"),
				s.Equals(printedNumber(t, "getconf", "_NPROCESSORS_ONLN"), "pinchpoint_host_cpus"),
				s.Equals(6, "pinchpoint_thread_group_threads", "group=worker-\uFFFD", "state=sleeping"),
			)
		})
		testbed.Run(t, "prlimit", "--pid", pid, "--nofile=350:400")
		if err := e.Scrape(t).Equals(350, "pinchpoint_service_fd_limit"); err != nil {
			t.Error(err)
		}
	})
}

func TestProcessNearestItsLimitSpeaksForTheService(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startPython(t, `
os.closerange(3, 20000)  # whatever the test itself inherited
count, limit = (10, 8192) if os.fork() else (500, 512)
resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
while os.open(os.devnull, os.O_RDONLY) < count - 1: pass
print("ready")
time.sleep(600)`)
		e := testbed.StartExporter(t, watchPython)
		testbed.Eventually(t, func() error {
			s := e.Scrape(t)
			return errors.Join(
				s.Equals(12, "pinchpoint_service_fd_headroom"), s.Equals(500.0/512, "pinchpoint_service_fd_usage_ratio"),
				s.Equals(512, "pinchpoint_service_fd_limit"), s.Equals(510, "pinchpoint_service_open_fds"))
		})
	})
}

// The kernel counts a thread that waits in accept as it does one that holds a connection.
func TestDescriptorsFallWhenThreadsGoBackToAccept(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		p := startPython(t, `
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
server = socket.create_server(("127.0.0.1", 0))
files = [open(os.devnull) for _ in range(50)]
print("ready")
signal.sigwait([signal.SIGUSR1])
for file in files[:20]:
    file.close()
    threading.Thread(target=server.accept).start()
time.sleep(600)`)
		e := testbed.StartExporter(t, watchPython)
		open := outputLines(t, fmt.Sprintf("ls /proc/%d/fd", p.PID))
		awaitFigures(t, e, map[string]float64{"process_open_fds": open})
		p.Signal(syscall.SIGUSR1)
		testbed.Eventually(t, func() error { // a scrape on the way there would see another size
			if calls := testbed.Run(t, "ps", "-Lo", "wchan:32=", "-p", strconv.Itoa(p.PID)); strings.Count(calls, "accept") != 20 {
				return fmt.Errorf("the threads are in:\n%s", calls)
			}
			return nil
		})
		awaitFigures(t, e, map[string]float64{"process_open_fds": open - 20})
	})
}

func TestProcessWhoseMainThreadHasExited(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		p := startPython(t, `
server = socket.create_server(("127.0.0.1", 9000))
client = socket.create_connection(server.getsockname())
threading.Thread(target=time.sleep, args=[600]).start()
print("ready")
ctypes.CDLL(None).pthread_exit(None)`)
		testbed.Eventually(t, func() error {
			if state := testbed.Run(t, "ps", "-o", "state=", "-p", strconv.Itoa(p.PID)); state != "Z" {
				return errors.New("the main thread is in state " + state)
			}
			return nil
		})
		open := printedNumber(t, "sh", "-c", fmt.Sprintf("find /proc/%d/task/*/fd -type l | wc -l", p.PID))
		for name, e := range map[string]*testbed.Exporter{"watched.py": testbed.StartExporter(t), "app": testbed.StartExporter(t, watchPython)} {
			scrape := awaitFigures(t, e, map[string]float64{
				"service_open_fds service=" + name: open, "listener_queue_length service=" + name: 1, "peer_connections service=" + name: 1,
			})
			if resident := scrape.Sum("pinchpoint_service_resident_memory_bytes", "service="+name); resident < 1<<20 {
				t.Errorf("%s has %v resident bytes", name, resident)
			}
		}
	})
}

func TestProcessChurnIsCountedOnceAndLeavesNothing(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		p := startPython(t, `
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready")
signal.sigwait([signal.SIGUSR1])
for batch in range(100):
    for _ in range(20):
        if os.fork() == 0:
            while batch == 50 and time.process_time() < 0.03: pass
            os._exit(0)
    for _ in range(20): os.wait()
print(sum(os.times()[:4]), "done")
time.sleep(600)`)
		e := testbed.StartExporter(t, watchPython)
		e.Scrape(t)
		ownFiles := func() int {
			entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", e.PID))
			if err != nil {
				t.Fatal(err)
			}
			return len(entries)
		}
		filesBefore, cpu := ownFiles(), 0.0
		p.Signal(syscall.SIGUSR1)
		scrape := func() testbed.Scrape {
			s := e.Scrape(t)
			now := s.Sum("pinchpoint_service_cpu_seconds_total")
			if gaps := s.Select("pinchpoint_unreadable", "subject=app"); now < cpu || len(gaps) > 0 {
				t.Fatalf("CPU time went from %v to %v; unreadable: %v\n%s", cpu, now, gaps, e.Output())
			}
			cpu = now
			return s
		}
		testbed.Eventually(t, func() error {
			if scrape(); !strings.Contains(p.Output(), "done") {
				return errors.New("still forking")
			}
			return nil
		})
		series := scrape().Select("pinchpoint_process_threads")
		want, err := strconv.ParseFloat(strings.Fields(p.Output())[1], 64)
		if err != nil || math.Abs(cpu-want) > 0.1+want/20 {
			t.Errorf("CPU time is %v; the program says %v, %v", cpu, want, err)
		}
		if len(series) != 1 || ownFiles() > filesBefore+2 {
			t.Errorf("left with %v, and %d open files for %d before", series, ownFiles(), filesBefore)
		}
	})
}

func TestProcessesAreReadUnderALoweredLimitOfOurOwn(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		startPython(t, `
for _ in range(300): threading.Thread(target=time.sleep, args=[600]).start()
print("ready")`)
		e := testbed.StartExporter(t, watchPython)
		awaitThreads(t, e, map[string]float64{"python sleeping": 300})
		testbed.Run(t, "prlimit", "--pid", strconv.Itoa(e.PID), "--nofile=40:40")
		for range 3 { // curl, because each scrape must need a new connection
			s := testbed.ParseScrape(t, testbed.Run(t, "curl", "-sfm30", "--noproxy", "*", "http://"+e.Address+"/metrics")+"\n")
			if err := s.Equals(300, "pinchpoint_thread_group_threads", "state=sleeping"); err != nil {
				t.Fatal(err)
			}
		}
	})
}

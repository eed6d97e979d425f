//go:build soak

package soak

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// outage is long enough for most scrapers to meet a fault, and for a reading to time out.
const outage = 4 * time.Second

// fault is over when its cause returns.
type fault struct {
	name  string
	cause func(t *testing.T, s *soak)
}

// shuffled repeats the faults for ever, each time in another order, and alike in every run.
func shuffled(faults []fault) iter.Seq[fault] {
	return func(yield func(fault) bool) {
		for random := rand.New(rand.NewPCG(1, 1)); ; {
			for _, i := range random.Perm(len(faults)) {
				if !yield(faults[i]) {
					return
				}
			}
		}
	}
}

// serverFaults strike the given servers together.
func serverFaults(servers ...server) []fault {
	name, frozenFor := "every server", outage
	if len(servers) == 1 {
		name, frozenFor = servers[0].name, 17*time.Second // past the time for which a silent connection is kept
	}
	return []fault{
		{"restart " + name, func(t *testing.T, _ *soak) { replace(t, servers, syscall.SIGTERM, 0) }},
		{"kill -9 " + name, func(t *testing.T, _ *soak) { replace(t, servers, syscall.SIGKILL, outage/2) }},
		{"SIGSTOP " + name, func(t *testing.T, s *soak) {
			for _, one := range servers {
				defer freeze(t, one.PID)()
			}
			over := time.After(frozenFor)
			s.exporter.Scrape(t) // this one may share a reading that was answered just before the freeze
			scrape := s.exporter.Scrape(t)
			for _, one := range servers {
				if scrape.Sum("pinchpoint_scrape_collector_success", "server="+one.address) > 0 {
					t.Errorf("%s is frozen, and yet is said to have answered", one.name)
				}
			}
			<-over
		}},
	}
}

// replace ends the servers with a signal, and starts them again.
func replace(t *testing.T, servers []server, signal syscall.Signal, pause time.Duration) {
	for _, s := range servers {
		if s.name == "Postgres" && signal == syscall.SIGTERM {
			s.Signal(syscall.SIGINT) // on SIGTERM it would wait for its clients to leave
		} else {
			s.Signal(signal)
		}
	}
	for _, s := range servers {
		awaitExit(t, s.name, s.Process)
	}
	time.Sleep(pause) // a killed master's workers live on
	for _, s := range servers {
		s.Stop()
	}
	time.Sleep(pause)
	for _, s := range servers {
		s.revive(t)
	}
}

func hostFaults() []fault {
	return []fault{
		{"rename the logs", func(t *testing.T, s *soak) { s.logs.rename(t) }},
		{"copy and truncate the logs", func(t *testing.T, s *soak) { s.logs.copyTruncate(t) }},
		{"truncate the logs", func(t *testing.T, s *soak) { s.logs.truncate(t, s.exporter) }},
		{"reload nginx", func(_ *testing.T, s *soak) { s.nginx.Signal(syscall.SIGHUP) }},
		{"no descriptors, while the logs are renamed", withoutDescriptors},
		{"ever fewer descriptors, while nginx reloads", withFewDescriptors},
		{"restart every server while descriptors are short", restartUnseen},
		{"a storm of short-lived processes", stormOfProcesses},
		{"scrapers that hang up", hangUpScrapes},
		{"a full disk under a recording", fillDisk},
	}
}

// withoutDescriptors expects answers on the connections that are open. A new one has to wait.
func withoutDescriptors(t *testing.T, s *soak) {
	logged := len(s.exporter.Output())
	defer limitDescriptors(t, s.exporter.PID, 0)()
	s.logs.rename(t)
	testbed.AwaitListener(t, s.exporter.Address)
	time.Sleep(outage)
	for line := range strings.Lines(s.exporter.Output()[logged:]) {
		if strings.Contains(line, "collector=") && strings.Contains(line, syscall.EMFILE.Error()) && !strings.Contains(line, "LimitNOFILE") {
			t.Errorf("the fix does not fit the cause: %s", line)
		}
	}
}

// withFewDescriptors passes through the limits at which some files open and others do not.
func withFewDescriptors(t *testing.T, s *soak) {
	defer limitDescriptors(t, s.exporter.PID, 512)()
	for limit := uint64(64); limit > 24; limit-- {
		limitDescriptors(t, s.exporter.PID, limit)
		if limit%16 == 0 {
			s.nginx.Signal(syscall.SIGHUP)
		}
		time.Sleep(50 * time.Millisecond)
		for _, sample := range vitalSigns(s.exporter.Scrape(t)) {
			if sample.Value == 0 {
				t.Errorf("with %d descriptors, what could not be read is shown as 0: %v", limit, sample.Metric)
			}
		}
	}
}

// restartUnseen has the new servers found while only some files open. Nothing that is half read may stick.
func restartUnseen(t *testing.T, s *soak) {
	defer limitDescriptors(t, s.exporter.PID, 0)()
	replace(t, s.servers, syscall.SIGTERM, 0)
	for limit := uint64(24); limit < 64; limit++ {
		limitDescriptors(t, s.exporter.PID, limit)
		s.exporter.Scrape(t)
	}
}

func limitDescriptors(t *testing.T, pid int, limit uint64) (restore func()) {
	var old unix.Rlimit
	prlimit := func(set, get *unix.Rlimit) {
		if err := unix.Prlimit(pid, unix.RLIMIT_NOFILE, set, get); err != nil {
			t.Fatal(err)
		}
	}
	prlimit(nil, &old)
	prlimit(&unix.Rlimit{Cur: limit, Max: old.Max}, nil)
	return func() { prlimit(&old, nil) }
}

// stormOfProcesses starts 600, which end in the midst of readings.
func stormOfProcesses(t *testing.T, _ *soak) {
	testbed.Run(t, "sh", "-c", `for wave in $(seq 30); do for i in $(seq 10); do sleep 0.$i & sleep 0.0$i & done; sleep 0.1; done; wait`)
}

func hangUpScrapes(t *testing.T, s *soak) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for i := range 40 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Millisecond/2)
		_, _ = fetch(ctx, client, s.exporter.url("/metrics"), http.StatusOK) // most are cut short
		cancel()
		time.Sleep(20 * time.Millisecond)
	}
}

// fillDisk expects the recorder to say so, and to judge what it did record.
func fillDisk(t *testing.T, s *soak) {
	const size = 1 << 20
	disk := testbed.TempDir(t)
	testbed.Run(t, "mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk)
	defer testbed.Run(t, "umount", "--lazy", disk)
	r := startRecorder(t, disk, "500ms", s.flags)
	r.awaitRounds(t, 4)
	if err := os.WriteFile(filepath.Join(disk, "filler"), make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	time.Sleep(outage / 2)
	if output := r.finish(t, 2); !strings.Contains(output, "no space left on device") {
		t.Errorf("the recorder does not name the full disk:\n%s", output)
	}
}

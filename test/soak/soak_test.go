//go:build soak

// Package soak keeps one exporter running while all that it watches and depends on fails. It needs root.
package soak

import (
	"cmp"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	durationVariable = "PINCHPOINT_SOAK_DURATION"
	restartsMetric   = "pinchpoint_service_restarts_total"
)

func TestMain(m *testing.M) { os.Exit(testbed.MainWithRaceDetector(m)) }

// soak is all that a fault may act on.
type soak struct {
	*stack
	exporter *exporter
	logs     *nginxLogs
}

func TestSoak(t *testing.T) {
	duration, err := time.ParseDuration(cmp.Or(os.Getenv(durationVariable), "20m"))
	if err != nil {
		t.Fatalf("%s: %v", durationVariable, err)
	}
	// The detector's own memory grows with all that it has seen, so only the released build shows ours.
	for name, race := range map[string]bool{"released": false, "race": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testbed.Isolate(t, func(t *testing.T) { endure(t, duration, race) })
		})
	}
}

func endure(t *testing.T, duration time.Duration, race bool) {
	if race {
		testbed.UseRaceDetector(t)
	}
	s := &soak{stack: startStack(t)}
	s.logs = &nginxLogs{nginx: s.nginx}
	s.exporter = startExporter(t, s.flags, race)
	s.startLoad(t)
	s.exporter.learnHealth(t)
	// The recorder is a database client. Found before this test, its parent, it would be a service of its own.
	recorder := startRecorder(t, testbed.TempDir(t), "5s", s.flags)
	recorder.awaitRounds(t, 1)
	startScrapers(t, s.exporter)
	before := s.exporter.footprint(t)

	// Every kind of fault happens once, however short the soak.
	began, every := time.Now(), slices.Concat(serverFaults(s.servers...), hostFaults())
	for _, f := range every {
		s.suffer(t, f)
	}
	for _, one := range s.servers {
		every = append(every, serverFaults(one)...)
	}
	for f := range shuffled(every) {
		if time.Since(began) > duration {
			break
		}
		s.suffer(t, f)
	}

	s.exporter.checkFlat(t, before)
	recorder.finish(t, 0)
	s.exporter.stop(t)
}

// suffer causes a fault, and checks that nothing of it remains.
func (s *soak) suffer(t *testing.T, f fault) {
	began, logged := time.Now(), len(s.exporter.Output())
	t.Logf("%s %s", began.Format(time.TimeOnly), f.name)
	restarts := s.exporter.Scrape(t).Sum(restartsMetric)
	pids := s.pids()
	f.cause(t, s)
	testbed.Eventually(t, func() error { return s.exporter.health(t) })
	s.logs.checkCounted(t, s.exporter)
	if now := s.exporter.Scrape(t).Sum(restartsMetric); (now == restarts) != slices.Equal(pids, s.pids()) {
		t.Errorf("restarts went from %v to %v, and the servers' PIDs from %v to %v", restarts, now, pids, s.pids())
	}
	log := s.exporter.Output()[logged:]
	_, _ = io.WriteString(t.Output(), log)
	checkNoFlood(t, log, time.Since(began))
}

//go:build soak

package soak

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// recorder is a `pinchpoint diagnose` that records until it is interrupted.
type recorder struct {
	cmd               *exec.Cmd
	interrupt         context.CancelFunc
	output            strings.Builder
	recording, report string
}

func startRecorder(t *testing.T, dir, interval string, flags []string) *recorder {
	ctx, interrupt := context.WithCancel(t.Context())
	r := &recorder{interrupt: interrupt, recording: filepath.Join(dir, "soak.om.gz"), report: filepath.Join(testbed.TempDir(t), "soak.html")}
	r.cmd = exec.CommandContext(ctx, testbed.Binary(), slices.Concat(
		[]string{"diagnose", "--duration=100h", "--interval=" + interval, "--record=" + r.recording, "--report=" + r.report}, flags)...)
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	r.cmd.Cancel, r.cmd.WaitDelay = func() error { return r.cmd.Process.Signal(os.Interrupt) }, 3*time.Minute
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

// text is the recording so far. One that is cut short gives what comes before the cut.
func (r *recorder) text(t *testing.T) string {
	text, _ := exec.CommandContext(t.Context(), "zcat", r.recording).Output()
	return string(text)
}

func (r *recorder) awaitRounds(t *testing.T, rounds int) {
	testbed.Eventually(t, func() error {
		time.Sleep(200 * time.Millisecond)
		if got := strings.Count(r.text(t), "\npinchpoint_recording_rounds_total "); got < rounds {
			return fmt.Errorf("%d rounds are recorded, want %d", got, rounds)
		}
		return nil
	})
}

// finish presses Ctrl-C, checks all that was written, and returns what was printed.
func (r *recorder) finish(t *testing.T, wantStatus int) string {
	r.awaitRounds(t, 3)
	r.interrupt()
	_ = r.cmd.Wait() // the status tells more
	if r.cmd.ProcessState.ExitCode() != wantStatus {
		t.Errorf("the recorder ended with %v, want status %d:\n%s", r.cmd.ProcessState, wantStatus, &r.output)
	}
	report, err := os.ReadFile(r.report)
	if len(report) == 0 {
		t.Errorf("no report (%v):\n%s", err, &r.output)
	}
	checkClean(t, "the recorder's output", r.output.String())
	checkClean(t, "the recording", r.text(t))
	checkClean(t, "the report", string(report))
	return r.output.String()
}

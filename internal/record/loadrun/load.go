package loadrun

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/record/loadtool"
)

const (
	// grace is how long a signal has to work before a harder one follows.
	grace = 3 * time.Second
	// outputDelay bounds the wait for output that the load's orphans still hold open.
	outputDelay = time.Second
	groupPoll   = 20 * time.Millisecond
)

// load is the load command.
type load struct {
	cmd *exec.Cmd
	// timerSlack is what we were started with. The load must not inherit our later, laxer one.
	timerSlack int
	// summary reads what the command prints.
	summary *loadtool.Reader
	// pid is 0 unless it is running.
	pid atomic.Int64
	// exited is closed once cmd.ProcessState is set.
	exited chan struct{}
}

func newLoad(argv []string, output io.Writer) (*load, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run the load command: %w%s", err, shellAdvice(argv[0]))
	}
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // where it cannot be read, it cannot be set
	summary := loadtool.NewReader()
	output = io.MultiWriter(summary, output)
	return &load{exited: make(chan struct{}), summary: summary, timerSlack: slack, cmd: &exec.Cmd{
		Path: path, Args: argv, Stdin: os.Stdin, Stdout: output, Stderr: output, WaitDelay: outputDelay,
		// Its own group lets us stop all of it. That takes its own session too, as a
		// mere background group would be suspended on touching the terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM},
	}}, nil
}

// shellAdvice is for a first word that only a shell would understand.
func shellAdvice(program string) string {
	switch {
	case strings.ContainsAny(program, " \t\n"):
		return "; write its words apart, with no quotes around the whole, or put `sh -c` before it"
	case strings.Contains(program, "="):
		return "; to set a variable, put `env` before it, and put quotes around a flag's value that has spaces"
	}
	return ""
}

func (l *load) start() error {
	l.summary.AskForExport(l.cmd)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
		defer runtime.UnlockOSThread()
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(l.timerSlack), 0, 0, 0)
		if err := l.cmd.Start(); err != nil {
			started <- fmt.Errorf("cannot run the load command: %w", err)
			return
		}
		l.pid.Store(int64(l.cmd.Process.Pid))
		started <- nil
		_ = l.cmd.Wait() // exitStatus tells how it went
		l.pid.Store(0)
		close(l.exited)
	}()
	return <-started
}

// exitStatus is as a shell would report it.
func (l *load) exitStatus() int {
	if status, ok := l.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return l.cmd.ProcessState.ExitCode()
}

// supervise waits for the load to end, and returns the signal that it was
// stopped for, if any. Each further signal cuts a grace period short.
func (l *load) supervise(signals <-chan os.Signal) os.Signal {
	var received os.Signal
	select {
	case <-l.exited:
		return nil
	case received = <-signals:
	}
	steps := []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}
	if received == os.Interrupt {
		steps = append([]syscall.Signal{syscall.SIGINT}, steps...)
	}
	for _, step := range steps {
		if l.signalGroup(step) != nil || step == syscall.SIGKILL || l.awaitGroup(signals) {
			break
		}
	}
	<-l.exited
	return received
}

func (l *load) signalGroup(signal syscall.Signal) error {
	return syscall.Kill(-l.cmd.Process.Pid, signal)
}

// awaitGroup says whether the whole group ended in time. Its leader alone is
// not enough: a shell's background jobs ignore SIGINT.
func (l *load) awaitGroup(signals <-chan os.Signal) bool {
	expired := time.After(grace)
	for l.signalGroup(0) == nil {
		select {
		case <-time.After(groupPoll):
		case <-expired:
			return false
		case <-signals:
			return false
		}
	}
	return true
}

package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience is generous because it is spent only when a test is about to fail.
const patience = 45 * time.Second

// Process is a program that a test started. It ends with the test.
type Process struct {
	PID     int
	argv    []string
	logPath string
	exited  chan struct{}
}

// Start runs a program in the background, in a process group of its own.
func Start(t testing.TB, argv ...string) *Process {
	t.Helper()
	p := &Process{argv: argv, logPath: filepath.Join(TempDir(t), "output")}
	p.Launch(t)
	t.Cleanup(func() {
		p.Stop()
		if t.Failed() {
			out := p.Output()
			t.Logf("output of %s:\n%s", argv[0], out[max(0, len(out)-4000):])
		}
	})
	return p
}

// Launch runs the program again after it has ended. Its output is added to the earlier one.
func (p *Process) Launch(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(p.argv[0], p.argv[1:]...) // Stop ends the whole group, so it needs no context
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v (`make deps` installs what the tests need)", err)
	}
	exited := make(chan struct{})
	p.PID, p.exited = cmd.Process.Pid, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal syscall.Signal) { _ = syscall.Kill(p.PID, signal) }

// Stop kills the process and its group, and waits for it.
func (p *Process) Stop() {
	_ = syscall.Kill(-p.PID, syscall.SIGKILL)
	<-p.exited
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Output is all that the process has written so far.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.logPath)
	return string(out)
}

// Run runs a program to its end and returns its trimmed standard output.
func Run(t testing.TB, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

// TempDir is a scratch folder that other users can enter, with a path short
// enough for unix sockets.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "pp")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// WriteFile writes a world-readable file and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Eventually retries check until it returns nil, and fails with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// AwaitListener waits until address ("host:port" or "unix:/path") accepts a connection.
func AwaitListener(t testing.TB, address string) {
	t.Helper()
	network := "tcp"
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	Eventually(t, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), network, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Nginx is a running nginx master.
type Nginx struct {
	*Process
	// Prefix is the folder that holds nginx.conf, and that relative log paths start from.
	Prefix string
}

// StartNginx runs nginx in a new prefix, and returns once it listens and has a worker.
// The config is a whole nginx.conf without daemon and pid; {{prefix}} in it stands for
// the prefix. Errors go to standard error unless it has an error_log, and a server
// with no access_log writes to the system's log: say `access_log off;`.
func StartNginx(t testing.TB, config string) *Nginx {
	t.Helper()
	n := &Nginx{Prefix: TempDir(t)}
	n.writeConfig(t, config)
	n.Restart(t)
	return n
}

// Restart starts a new master in the same prefix, after ending any earlier one.
func (n *Nginx) Restart(t testing.TB) {
	t.Helper()
	if n.Process != nil {
		n.Signal(syscall.SIGTERM)
		<-n.Exited()
	}
	n.Process = Start(t, "nginx", "-p", n.Prefix, "-c", n.Path("nginx.conf"), "-g", "daemon off; pid nginx.pid;")
	n.awaitNewWorker(t, nil)
}

// Path is the full path of a file in the prefix.
func (n *Nginx) Path(name string) string { return filepath.Join(n.Prefix, name) }

// Reload replaces the config, and returns once the old workers accept no more.
func (n *Nginx) Reload(t testing.TB, config string) {
	t.Helper()
	old := n.Workers()
	n.writeConfig(t, config)
	n.Signal(syscall.SIGHUP)
	n.awaitNewWorker(t, old)
	Eventually(t, func() error {
		if slices.ContainsFunc(n.Workers(), func(pid int) bool { return slices.Contains(old, pid) }) {
			return errors.New("an old nginx worker still accepts")
		}
		return nil
	})
}

// Reopen tells nginx to reopen its logs, as logrotate does. It does not wait.
func (n *Nginx) Reopen() { n.Signal(syscall.SIGUSR1) }

// Workers lists the worker processes that are not shutting down.
func (n *Nginx) Workers() []int {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", n.PID))
	var workers []int
	for child := range strings.FieldsSeq(string(children)) {
		title, _ := os.ReadFile("/proc/" + child + "/cmdline")
		if pid, err := strconv.Atoi(child); err == nil && strings.TrimRight(string(title), "\x00 ") == "nginx: worker process" {
			workers = append(workers, pid)
		}
	}
	return workers
}

func (n *Nginx) writeConfig(t testing.TB, config string) {
	t.Helper()
	WriteFile(t, n.Prefix, "nginx.conf", strings.ReplaceAll(config, "{{prefix}}", n.Prefix))
}

func (n *Nginx) awaitNewWorker(t testing.TB, old []int) {
	t.Helper()
	Eventually(t, func() error {
		select {
		case <-n.Exited():
			t.Fatalf("nginx ended:\n%s", n.Output())
		default:
		}
		if !slices.ContainsFunc(n.Workers(), func(pid int) bool { return !slices.Contains(old, pid) }) {
			return fmt.Errorf("nginx started no worker:\n%s", n.Output())
		}
		return nil
	})
}

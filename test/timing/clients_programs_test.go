//go:build integration

package timing

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// scriptClient runs a client from testdata. Its arguments are a URL, a certificate, a TLS version or "",
// "kept" or "one-shot", and each lane's milliseconds joined by commas. It prints "ready",
// begins when its input ends, and prints what finish reads.
func scriptClient(command ...string) func(*testing.T, *trial, plan) load {
	return func(t *testing.T, tr *trial, p plan) load {
		argv := slices.Concat(command, []string{tr.url(), tr.certificate.File, tr.tls, tr.connections()})
		for _, delays := range p {
			var lane []string
			for _, delay := range delays {
				lane = append(lane, fmt.Sprint(delay.Milliseconds()))
			}
			argv = append(argv, strings.Join(lane, ","))
		}
		script := startProgram(t, argv...)
		must(t, script.await("ready\n"))
		return func() ([]sample, error) { return script.finish("") }
	}
}

// curlClient resumes TLS sessions. It waits for its URLs on its input.
func curlClient(t *testing.T, tr *trial, p plan) load {
	argv := []string{"curl", "--disable", "--config", "-", "--silent", "--show-error", "--fail", "--noproxy", "*", "--http1.1",
		"--write-out", "%{time_pretransfer} %{time_starttransfer}\n"}
	if tr.tls != "" {
		argv = append(argv, "--cacert", tr.certificate.File, "--tlsv"+tr.tls, "--tls-max", tr.tls)
	}
	if !tr.kept {
		argv = append(argv, "--header", "Connection: close")
	}
	var curls []*program
	for range p {
		curls = append(curls, startProgram(t, argv...))
	}
	caller := func(lane int, delays []time.Duration) ([]sample, error) {
		var urls strings.Builder
		for _, delay := range delays {
			fmt.Fprintf(&urls, "url = %s%s\noutput = /dev/null\n", tr.url(), delayPath(delay))
		}
		return curls[lane].finish(urls.String())
	}
	return func() ([]sample, error) { return p.run(caller) }
}

// shell is how to drive a database's own client, which begins connected to spareHost.
type shell struct {
	argv []string
	// connect changes to a host, and then prints connected without asking the server.
	connect   func(host string) string
	connected string
	// sleep is a format for seconds, and prints slept.
	sleep, slept string
}

func (s shell) load(t *testing.T, tr *trial, p plan) load {
	var shells []*program
	for range p {
		shells = append(shells, startProgram(t, s.argv...))
	}
	for _, sh := range shells {
		must(t, sh.tell(s.connect(spareHost), s.connected))
	}
	run := tr.sessionLoad(p, func(lane int) (session, error) {
		sh := shells[lane]
		return session{
			ask:    func(delay time.Duration) error { return sh.tell(fmt.Sprintf(s.sleep, delay.Seconds()), s.slept) },
			hangUp: func() error { return nil }, // the next connect does that
		}, sh.tell(s.connect(tr.host), s.connected)
	})
	return func() ([]sample, error) {
		measured, err := run()
		for _, sh := range shells {
			err = errors.Join(err, sh.tell(s.connect(spareHost), s.connected))
		}
		return measured, err
	}
}

func psqlClient(t *testing.T, tr *trial, p plan) load {
	// The psql on the path is a Perl script, which is slow to start.
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/psql")
	login := func(host string) string {
		if host == spareHost {
			return fmt.Sprintf("host=%s port=%s dbname=postgres user=postgres sslmode=disable", host, tr.port())
		}
		return postgresLogin(tr)
	}
	return shell{
		argv:      []string{slices.Max(programs), "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", login(spareHost)},
		connect:   func(host string) string { return "\\connect \"" + login(host) + "\"\n\\echo connected" },
		connected: "connected\n",
		sleep:     "SELECT 'slept' FROM pg_sleep(%g);", slept: "slept\n",
	}.load(t, tr, p)
}

func mariaDBClient(t *testing.T, tr *trial, p plan) load {
	argv := []string{"mariadb", "--no-defaults", "--unbuffered", "--skip-column-names", "--user=app", "--password=secret",
		"--host=" + spareHost, "--port=" + tr.port(), "--skip-ssl"}
	if tr.tls != "" {
		argv = append(argv, "--ssl", "--ssl-ca="+tr.certificate.File, "--ssl-verify-server-cert", "--tls-version=TLSv"+tr.tls)
	}
	return shell{
		argv:      argv,
		connect:   func(host string) string { return "connect information_schema " + host + "\nsystem echo connected" },
		connected: "connected\n",
		sleep:     "SELECT SLEEP(%g);", slept: "0\n",
	}.load(t, tr, p)
}

func redisCLIClient(t *testing.T, tr *trial, p plan) load {
	argv := []string{"redis-cli", "--no-raw", "-h", spareHost, "-p", tr.port()}
	if tr.tls != "" {
		argv = append(argv, "--tls", "--cacert", tr.certificate.File)
	}
	return shell{
		argv:      argv,
		connect:   func(host string) string { return "connect " + host + " " + tr.port() + "\nclear" },
		connected: "\x1b[2J",
		sleep:     "BLPOP empty %g", slept: "(nil)\n",
	}.load(t, tr, p)
}

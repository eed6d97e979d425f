//go:build soak

package soak

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	// password is in every login, and must be in nothing that pinchpoint writes.
	password = "soak-hunter2"

	nginxAddress, appAddress, phpAddress = "127.0.0.1:8080", "127.0.0.1:8081", "127.0.0.1:9000"
)

// server is a watched program that can be stopped and started again.
type server struct {
	*testbed.Process
	name, address string
}

// stack is one of each server that pinchpoint knows.
type stack struct {
	servers   []server
	nginx     *testbed.Nginx
	pgbouncer *testbed.PgBouncer
	mongodb   *testbed.MongoDB
	// flags make pinchpoint watch them all.
	flags []string
}

func startStack(t *testing.T) *stack {
	site := testbed.TempDir(t)
	page := testbed.WriteFile(t, site, "page.php", `<?php usleep(20000); echo "ok";`)
	app := testbed.Start(t, "python3", "-m", "http.server", "--bind=127.0.0.1", "--directory="+site, "8081")
	testbed.AwaitListener(t, appAddress)
	php := testbed.StartPHPFPM(t, "[www]\nlisten = "+phpAddress+"\npm = static\npm.max_children = 3\npm.max_requests = 50\npm.status_path = /status\n")

	postgres := testbed.StartPostgres(t, "shared_preload_libraries=pg_stat_statements")
	postgres.SQL(t, "postgres", "CREATE EXTENSION pg_stat_statements", "CREATE ROLE app LOGIN",
		"CREATE ROLE pinchpoint LOGIN PASSWORD '"+password+"' IN ROLE pg_monitor")
	postgres.AllowHosts(t, "host all pinchpoint 127.0.0.1/32 scram-sha-256", "host all all 127.0.0.1/32 trust")

	s := &stack{nginx: testbed.StartNginx(t, nginxConfig(page)), pgbouncer: testbed.StartPgBouncer(t, postgres, "server_login_retry = 1"), mongodb: testbed.StartMongoDB(t)}
	client := s.mongodb.Connect(t)
	user := bson.D{{Key: "createUser", Value: "pinchpoint"}, {Key: "pwd", Value: password}, {Key: "roles", Value: bson.A{"clusterMonitor"}}, {Key: "writeConcern", Value: bson.M{"j": true}}}
	if err := errors.Join(client.Database("admin").RunCommand(t.Context(), user).Err(), client.Disconnect(t.Context())); err != nil {
		t.Fatal(err)
	}

	s.servers = []server{
		{s.nginx.Process, "nginx", nginxAddress}, {app, "application", appAddress}, {php.Process, "PHP-FPM", phpAddress},
		{postgres.Process, "Postgres", postgres.Address}, {s.pgbouncer.Process, "PgBouncer", s.pgbouncer.Address}, {s.mongodb.Process, "MongoDB", s.mongodb.Address},
	}
	const login = "pinchpoint:" + password
	s.flags = []string{
		"--postgres.dsn=" + postgres.DSN(login, "postgres"), "--pgbouncer.dsn=" + s.pgbouncer.DSN(login, "pgbouncer"),
		"--mongodb.uri=mongodb://" + login + "@" + s.mongodb.Address, "--nginx.route=php=/php",
	}
	return s
}

func nginxConfig(page string) string {
	return `worker_processes 2;
	worker_shutdown_timeout 1s;
	error_log error.log warn;
	events {}
	http {
		log_format timed '$time_iso8601 "$request" $status $request_time "$upstream_addr" '
			'"$upstream_connect_time" "$upstream_header_time" "$upstream_response_time"';
		access_log access.log timed;
		server {
			listen ` + nginxAddress + `;
			location /static { return 200 "ok"; }
			location /app { proxy_pass http://` + appAddress + `/page.php; }
			location /refused { proxy_pass http://127.0.0.1:8082; }
			location /php {
				fastcgi_pass ` + phpAddress + `;
				fastcgi_param REQUEST_METHOD GET;
				fastcgi_param SCRIPT_FILENAME ` + page + `;
			}
		}
	}`
}

func (s *stack) pids() (pids []int) {
	for _, one := range s.servers {
		pids = append(pids, one.PID)
	}
	return pids
}

// revive starts a server that has ended. Like a service manager it tries
// again, since the children of a killed one hold its port or memory for a moment.
func (s server) revive(t *testing.T) {
	testbed.Eventually(t, func() error {
		if hasExited(s.Process) {
			s.Launch(t)
			return fmt.Errorf("%s keeps ending", s.name)
		}
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func awaitExit(t *testing.T, name string, p *testbed.Process) {
	testbed.Eventually(t, func() error {
		if !hasExited(p) {
			return fmt.Errorf("%s does not end", name)
		}
		return nil
	})
}

func hasExited(p *testbed.Process) bool {
	select {
	case <-p.Exited():
		return true
	default:
		return false
	}
}

// freeze returns once a process and its children have stopped.
func freeze(t *testing.T, parent int) (thaw func()) {
	stop := func(pid int) {
		testbed.Eventually(t, func() error {
			_ = syscall.Kill(pid, syscall.SIGSTOP) // a child may have ended
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			if err == nil && !strings.Contains(string(stat), ") T ") && !strings.Contains(string(stat), ") Z ") {
				return fmt.Errorf("not stopped: %s", stat)
			}
			return nil
		})
	}
	stop(parent)
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", parent))
	if err != nil {
		t.Fatal(err)
	}
	family := []int{parent}
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child) // the kernel writes only numbers there
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		family = append(family, pid)
	}
	for _, pid := range family[1:] {
		stop(pid)
	}
	return func() {
		for _, pid := range family {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
}

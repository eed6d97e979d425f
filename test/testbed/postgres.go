package testbed

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Postgres is a running server. It trusts every login, and its superuser is "postgres".
type Postgres struct {
	*Process
	// Address is "127.0.0.1:PORT". Dir holds the data and the unix socket.
	Address, Dir string

	programs string
	settings []string
}

// StartPostgres runs Debian's Postgres with settings such as "max_connections=20".
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Fatal("Postgres is not installed (`make deps` installs what the tests need)")
	}
	return startPostgres(t, slices.Max(servers), settings)
}

// StartCondaPostgres is StartPostgres for another major version, "12" or "18".
func StartCondaPostgres(t testing.TB, version string, settings ...string) *Postgres {
	t.Helper()
	return startPostgres(t, CondaProgram(t, "postgresql"+version, "postgres"), settings)
}

func startPostgres(t testing.TB, server string, settings []string) *Postgres {
	t.Helper()
	p := &Postgres{Address: FreeAddress(t), Dir: TempDir(t), programs: filepath.Dir(server), settings: settings}
	Run(t, "chown", "postgres", p.Dir)
	Run(t, asPostgres(p.Program("initdb"), "-D", p.dataDir(), "-A", "trust", "-U", "postgres", "--no-sync", "-E", "UTF8", "--locale=C")...)
	p.Boot(t)
	return p
}

// Boot starts the server on its data and port, as after Shutdown, and waits until it takes logins.
func (p *Postgres) Boot(t testing.TB) {
	t.Helper()
	argv := asPostgres(p.Program("postgres"), "-D", p.dataDir(), "-p", p.Port(), "-k", p.Dir)
	// Shared memory in the data folder goes with it, though the server is killed.
	defaults := []string{"listen_addresses=127.0.0.1", "fsync=off", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap"}
	for _, setting := range slices.Concat(defaults, p.settings) {
		argv = append(argv, "-c", setting)
	}
	p.Process = Start(t, argv...)
	Eventually(t, func() error {
		return exec.CommandContext(t.Context(), p.Program("pg_isready"), "-d", p.DSN("postgres", "postgres")).Run()
	})
}

// Shutdown ends every session and stops the server.
func (p *Postgres) Shutdown(t testing.TB) {
	t.Helper()
	Run(t, asPostgres(p.Program("pg_ctl"), "-D", p.dataDir(), "-m", "fast", "-W", "stop")...)
	<-p.Exited()
}

// Program is the path of one of this version's programs, such as pgbench.
func (p *Postgres) Program(name string) string { return filepath.Join(p.programs, name) }

// Port is the port of Address.
func (p *Postgres) Port() string { return portOf(p.Address) }

// DSN is a URL that logs in over TCP.
func (p *Postgres) DSN(user, database string) string { return postgresURL(user, p.Address, database) }

// SQL runs statements one by one as the superuser, and returns what psql prints:
// a line for each row, with "|" between columns.
func (p *Postgres) SQL(t testing.TB, database string, statements ...string) string {
	t.Helper()
	return Psql(t, p.DSN("postgres", database), statements...)
}

// AllowHosts replaces pg_hba.conf. Logins after its return follow the new rules.
func (p *Postgres) AllowHosts(t testing.TB, rules ...string) {
	t.Helper()
	p.Shutdown(t)
	WriteFile(t, p.dataDir(), "pg_hba.conf", strings.Join(rules, "\n")+"\n")
	p.Boot(t)
}

func (p *Postgres) dataDir() string { return filepath.Join(p.Dir, "data") }

// Psql runs statements one by one, and returns a line for each row, with "|" between columns.
func Psql(t testing.TB, dsn string, statements ...string) string {
	t.Helper()
	argv := []string{"psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", dsn}
	for _, statement := range statements {
		argv = append(argv, "-c", statement)
	}
	return Run(t, argv...)
}

// asPostgres drops root, which neither Postgres nor PgBouncer will run as.
func asPostgres(argv ...string) []string {
	return append([]string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "env", "--chdir=/"}, argv...)
}

func postgresURL(user, address, database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", user, address, database)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

package testbed

import (
	"path/filepath"
	"slices"
	"testing"
)

// MariaDB is a running server. The user "app" logs in from anywhere with the password "secret".
type MariaDB struct {
	*Process
	// Address is "127.0.0.1:PORT".
	Address string
}

// StartMariaDB runs Debian's MariaDB with flags such as "--max-connections=20".
func StartMariaDB(t testing.TB, flags ...string) *MariaDB {
	t.Helper()
	m, dir := &MariaDB{Address: FreeAddress(t)}, TempDir(t)
	shared := []string{"--no-defaults", "--user=root", "--datadir=" + filepath.Join(dir, "data"), "--skip-name-resolve",
		"--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M"}
	Run(t, slices.Concat([]string{"mariadb-install-db"}, shared, []string{"--skip-test-db"})...)
	users := WriteFile(t, dir, "users.sql", "CREATE USER app IDENTIFIED BY 'secret';\n")
	m.Process = Start(t, slices.Concat([]string{"mariadbd"}, shared, []string{
		"--bind-address=127.0.0.1", "--port=" + m.Port(), "--socket=" + filepath.Join(dir, "socket"), "--init-file=" + users}, flags)...)
	m.awaitOutput(t, "ready for connections")
	return m
}

// Port is the port of Address.
func (m *MariaDB) Port() string { return portOf(m.Address) }

//go:build integration

package timing

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func startGo(t *testing.T, trials []*trial) []string {
	startWebServer(t, trials, os.Args[0], goServerCommand)
	return []string{"--process=server=" + goServerCommand}
}

func startNode(t *testing.T, trials []*trial) []string {
	startWebServer(t, trials, "node", fixture("server.js"))
	return []string{"--process=server=server.js"}
}

func startJVM(t *testing.T, trials []*trial) []string {
	startWebServer(t, trials, java("Server")...)
	return []string{"--process=server=^java .* Server "}
}

func startWebServer(t *testing.T, trials []*trial, argv ...string) {
	t.Helper()
	argv = append(argv, trials[0].certificate.File, trials[0].certificate.KeyFile)
	for _, tr := range trials {
		argv = append(argv, tr.url())
	}
	testbed.Start(t, argv...)
	warmUp(t, trials)
}

// warmUp has a server load its code, for a client does not measure what a cold handshake waits.
func warmUp(t *testing.T, trials []*trial) {
	t.Helper()
	for _, tr := range trials {
		testbed.AwaitListener(t, tr.address)
		_, err := goHTTPClient(t, tr, plan{make([]time.Duration, 3)})()
		must(t, err)
	}
}

// startGunicorn runs one for each trial, since TLS and the kind of worker hold for all its listeners.
func startGunicorn(t *testing.T, trials []*trial) []string {
	for _, tr := range trials {
		argv := []string{"gunicorn", "--preload", "--chdir", fixture("."), "--bind", tr.address, "app"}
		if tr.kept {
			argv = append(argv, "--threads", strconv.Itoa(lanes), "--keep-alive", "60")
		} else {
			argv = append(argv, "--workers", strconv.Itoa(lanes+1))
		}
		if tr.tls != "" {
			argv = append(argv, "--certfile", tr.certificate.File, "--keyfile", tr.certificate.KeyFile)
		}
		testbed.Start(t, argv...)
	}
	warmUp(t, trials)
	return []string{"--process=server=bin/gunicorn"}
}

// startPHPFPM gives each trial a pool, and puts nginx before those that it is the client of.
func startPHPFPM(t *testing.T, trials []*trial) []string {
	var pools, sites string
	dir := testbed.TempDir(t)
	for i, tr := range trials {
		tr.listener = tr.host + ":9000"
		if tr.unix {
			tr.listener = fmt.Sprintf("unix:%s/%d.sock", dir, i)
		}
		pools += fmt.Sprintf("[pool%d]\nlisten = %s\nlisten.mode = 0666\npm = static\npm.max_children = %d\n",
			i, strings.TrimPrefix(tr.listener, "unix:"), lanes+1)
		if tr.client.name == "nginx" {
			sites += fastCGISite(tr, i)
		} else {
			tr.address = tr.listener
		}
	}
	testbed.StartPHPFPM(t, pools)
	testbed.StartNginx(t, "events {} http { access_log off; "+sites+" }")
	return []string{"--process=server=^php-fpm"}
}

func fastCGISite(tr *trial, index int) string {
	listen, keepalive, keep := tr.address, "", "off"
	if tr.tls != "" {
		listen += " ssl"
	}
	if tr.kept {
		keepalive, keep = fmt.Sprintf("keepalive %d;", lanes), "on"
	}
	return fmt.Sprintf(`
		upstream pool%[1]d { server %[2]s; %[3]s }
		server {
			listen %[4]s; ssl_protocols TLSv1.3; ssl_certificate %[5]s; ssl_certificate_key %[6]s;
			location / {
				include /etc/nginx/fastcgi_params; fastcgi_param SCRIPT_FILENAME %[7]s;
				fastcgi_keep_conn %[8]s; fastcgi_pass pool%[1]d;
			}
		}`, index, tr.listener, keepalive, listen, tr.certificate.File, tr.certificate.KeyFile, fixture("app.php"), keep)
}

// spareHost is where a database's shell is connected while it is not in a trial.
const spareHost = "127.0.0.1"

func hosts(trials []*trial) []string {
	all := []string{spareHost}
	for _, tr := range trials {
		all = append(all, tr.host)
	}
	return all
}

func startPostgres(t *testing.T, trials []*trial) []string {
	certificate := trials[0].certificate
	testbed.Run(t, "chown", "postgres", certificate.KeyFile)
	pg := testbed.StartPostgres(t, "listen_addresses="+strings.Join(hosts(trials), ","),
		"ssl=on", "ssl_cert_file="+certificate.File, "ssl_key_file="+certificate.KeyFile)
	pg.SQL(t, "postgres", "CREATE USER app PASSWORD 'secret'")
	pg.AllowHosts(t, "host all app all scram-sha-256", "host all postgres all trust")
	for _, tr := range trials {
		tr.usePort(pg.Port())
	}
	// The exporter queries the first trial's listener, whose count shows that its own queries are left out.
	return []string{"--process=server=bin/postgres ", "--postgres.dsn=postgres://postgres@" + trials[0].address + "/postgres?sslmode=disable"}
}

func startMariaDB(t *testing.T, trials []*trial) []string {
	certificate := trials[0].certificate
	db := testbed.StartMariaDB(t, "--bind-address="+strings.Join(hosts(trials), ","), "--ssl-cert="+certificate.File, "--ssl-key="+certificate.KeyFile)
	for _, tr := range trials {
		tr.usePort(db.Port())
	}
	return []string{"--process=server=^mariadbd"}
}

func startRedis(t *testing.T, trials []*trial) []string {
	const tlsPort = "6380"
	certificate := trials[0].certificate
	// A blocking command ends on a tick, and the usual ten a second would bunch the delays.
	redis := testbed.StartRedis(t, append([]string{"--hz", "100", "--protected-mode", "no", "--tls-port", tlsPort, "--tls-auth-clients", "no",
		"--tls-cert-file", certificate.File, "--tls-key-file", certificate.KeyFile, "--bind"}, hosts(trials)...)...)
	for _, tr := range trials {
		if tr.tls != "" {
			tr.usePort(tlsPort)
		} else {
			tr.usePort(redis.Port())
		}
	}
	return []string{"--process=server=^redis-server"}
}

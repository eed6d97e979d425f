//go:build integration

package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func asOrdinaryUser(id string) []string {
	return []string{"setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups"}
}

// sendPHP starts requests for a script, each on a connection of its own, and returns what hangs them up.
func sendPHP(t *testing.T, listener, script string, count int) (hangUp func()) {
	t.Helper()
	record := func(kind byte, content string) string {
		return string([]byte{1, kind, 0, 1, 0, byte(len(content)), 0, 0}) + content
	}
	param := func(name, value string) string {
		return string([]byte{byte(len(name)), byte(len(value))}) + name + value
	}
	request := record(1, "\x00\x01\x00\x00\x00\x00\x00\x00") +
		record(4, param("REQUEST_METHOD", "GET")+param("SCRIPT_FILENAME", script)) + record(4, "") + record(5, "")
	network := "tcp"
	if path, ok := strings.CutPrefix(listener, "unix:"); ok {
		network, listener = "unix", path
	}
	var conns []net.Conn
	for range count {
		conn, err := net.Dial(network, listener)
		if err == nil {
			_, err = conn.Write([]byte(request))
		}
		if err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	hangUp = func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	t.Cleanup(hangUp)
	return hangUp
}

// heldScript runs for as long as its file exists.
func heldScript(t *testing.T, start string) (path string, release func()) {
	path = testbed.WriteFile(t, testbed.TempDir(t), "held.php", "<?php "+start+" while (file_exists(__FILE__)) usleep(20000);")
	return path, func() { _ = os.Remove(path) }
}

func TestPHPFPMIdleAndSaturated(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server := testbed.StartPHPFPM(t, `
[static]
listen = $pool.sock ; beneath the prefix
pm = static
pm.max_children = 2
pm.status_path = /status
access.log = {{prefix}}/access.log
[dynamic]
listen = 127.0.0.1:9001
listen.backlog = 64
PM = "dynamic"
pm.max_children = '2'
pm.min_spare_servers = 1
pm.max_spare_servers = 1
[ondemand]
listen = 9002
pm = ondemand
pm.max_children = 2
pm.status_path = /status
pm.status_listen = 127.0.0.1:9003
`)
		listeners := map[string]string{"static": "unix:" + server.Path("static.sock"), "dynamic": "127.0.0.1:9001", "ondemand": "127.0.0.1:9002"}
		exporters := []*testbed.Exporter{testbed.StartExporter(t), testbed.StartExporterBehind(t, asOrdinaryUser("61002"))}
		for _, e := range exporters {
			for pool, idle := range map[string]float64{"static": 2, "dynamic": 1, "ondemand": 0} {
				awaitPool(t, e, map[string]float64{"slots_limit": 2, "slots_in_use": 0, "slots_idle": idle, "waiters": 0}, "kind=phpfpm", "pool="+pool)
			}
			awaitPool(t, e, map[string]float64{"acquisitions_total": 0}, "pool=ondemand")
		}
		if log, err := os.ReadFile(server.Path("access.log")); err != nil || len(log) > 0 {
			t.Errorf("scrapes reached the pool: %q, %v", log, err)
		}

		script, release := heldScript(t, "")
		var hangUps []func()
		for pool, listener := range listeners {
			// An ondemand pool may start only one worker for a whole burst.
			hangUps = append(hangUps, sendPHP(t, listener, script, 1))
			awaitPool(t, exporters[0], map[string]float64{"slots_in_use": 1, "waiters": 0}, "pool="+pool)
			hangUps = append(hangUps, sendPHP(t, listener, script, 6))
		}
		for _, e := range exporters {
			for pool := range listeners {
				awaitPool(t, e, map[string]float64{"slots_limit": 2, "slots_in_use": 2, "slots_idle": 0, "waiters": 5}, "pool="+pool)
			}
			scrape := awaitPool(t, e, map[string]float64{"waiters": 5}, "server="+listeners["static"])
			if pools := scrape.Select("pinchpoint_pool_slots_in_use"); len(pools) != 3 {
				t.Errorf("want three pools, got %v", pools)
			}
		}

		release()
		for _, hangUp := range hangUps {
			hangUp()
		}
		awaitPool(t, exporters[0], map[string]float64{"slots_in_use": 0, "waiters": 0, "acquisitions_total": 7}, "kind=phpfpm")
	})
}

func TestPHPFPMBehindAScriptOfASimilarName(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		script := testbed.WriteFile(t, testbed.TempDir(t), "start-fpm", "#!/bin/sh\n\"$@\"\nexit\n")
		testbed.Run(t, "chmod", "+x", script)
		testbed.StartPHPFPMBehind(t, []string{script}, "[www]\nlisten = 9000\npm = static\npm.max_children = 2")
		awaitPool(t, testbed.StartExporter(t), map[string]float64{"slots_limit": 2, "slots_idle": 2})
	})
}

func TestPHPFPMUnderAnotherName(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		renamed := []string{"sh", "-c", `ln -s "$(command -v "$1")" "$0" && shift && exec "$0" "$@"`, testbed.TempDir(t) + "/shop"}
		testbed.StartPHPFPMBehind(t, renamed, "[www]\nlisten = 9000\npm = static\npm.max_children = 2")
		awaitFigures(t, testbed.StartExporter(t), map[string]float64{"service_processes service=shop": 3, "pool_slots_limit": 2, "pool_slots_idle": 2})
	})
}

func TestPHPFPMWorkerWithNoClientIsBusy(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		testbed.StartPHPFPM(t, "[www]\nlisten = 127.0.0.1:9000\npm = static\npm.max_children = 3")
		script, _ := heldScript(t, "fastcgi_finish_request();")
		sendPHP(t, "127.0.0.1:9000", script, 2)()
		awaitPool(t, testbed.StartExporter(t), map[string]float64{"slots_in_use": 2, "slots_idle": 1, "waiters": 0})
	})
}

func TestPHPFPMLimitIsTheOneLoaded(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		config := func(limit int) string {
			return fmt.Sprintf("[www]\nlisten = 9000\npm = dynamic\npm.max_children = %d\npm.min_spare_servers = 1\npm.max_spare_servers = 1", limit)
		}
		server := testbed.StartPHPFPM(t, config(2))
		early := testbed.StartExporter(t)
		awaitPool(t, early, map[string]float64{"slots_limit": 2, "slots_idle": 1})

		time.Sleep(2100 * time.Millisecond) // start times are known to two seconds
		server.WriteConfig(t, config(8))
		late := testbed.StartExporter(t)
		scrape := awaitPool(t, late, map[string]float64{"slots_idle": 1})
		if err := scrape.Equals(1, "pinchpoint_unreadable", "reading=pool_limit"); err != nil || len(scrape.Select("pinchpoint_pool_slots_limit")) > 0 {
			t.Errorf("a limit that was never loaded is shown, or not flagged: %v", err)
		}
		awaitPool(t, early, map[string]float64{"slots_limit": 2})

		server.Reload(t)
		awaitPool(t, early, map[string]float64{"slots_limit": 8})
		awaitPool(t, late, map[string]float64{"slots_limit": 8})
	})
}

func TestPHPFPMReloadWithNoWorkers(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		const config = "[www]\nlisten = 9000\npm = ondemand\npm.max_children = "
		server := testbed.StartPHPFPM(t, config+"2")
		e := testbed.StartExporter(t)
		awaitPool(t, e, map[string]float64{"slots_limit": 2})
		server.WriteConfig(t, config+"8")
		awaitPool(t, e, map[string]float64{"slots_limit": 2})
		server.Reload(t)
		awaitPool(t, e, map[string]float64{"slots_limit": 8})
	})
}

func TestPHPFPMConfigFromTheEnvironment(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		t.Setenv("LISTEN", "127.0.0.1:9000")
		t.Setenv("WORKERS", "3")
		dir := testbed.TempDir(t)
		testbed.WriteFile(t, dir, "1.conf", "[www]\r\nlisten = ${LISTEN}\r\n")
		testbed.WriteFile(t, dir, "2.conf", "\uFEFFpm = static\npm.max_children = \"${WORKERS}\"")
		testbed.StartPHPFPM(t, "include = "+dir+"/*.conf")
		awaitPool(t, testbed.StartExporter(t), map[string]float64{"slots_limit": 3, "waiters": 0}, "pool=www", "server=127.0.0.1:9000")
	})
}

func TestPHPFPMStoppedMasterCostsOnlyTheStatusPage(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		server := testbed.StartPHPFPM(t, "[www]\nlisten = 9000\npm = static\npm.max_children = 2\npm.status_path = /s\npm.status_listen = 127.0.0.1:9001")
		server.Signal(syscall.SIGSTOP) // so it starts no worker for the status page
		e := testbed.StartExporter(t)
		for range 5 {
			awaitPool(t, e, map[string]float64{"slots_limit": 2, "slots_idle": 2, "waiters": 0})
		}
		scrape := e.Scrape(t)
		if err := errors.Join(scrape.Equals(1, "pinchpoint_listener_queue_length", "listener=127.0.0.1:9001"),
			scrape.Equals(1, "pinchpoint_unreadable", "reading=status_page")); err != nil {
			t.Error(err)
		}
		server.Signal(syscall.SIGCONT)
		awaitPool(t, e, map[string]float64{"acquisitions_total": 0})
	})
}

func TestPHPFPMOfAnotherUserNeedsTheFlag(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		testbed.StartPHPFPMBehind(t, asOrdinaryUser("61003"), "[www]\nlisten = 127.0.0.1:9000\npm = static\npm.max_children = 2")
		other, err := net.Listen("tcp", "127.0.0.1:9001")
		if err != nil {
			t.Fatal(err)
		}
		defer other.Close()

		scrape := testbed.StartExporter(t, "--phpfpm.address=127.0.0.1:9001").Scrape(t)
		if limits := scrape.Select("pinchpoint_pool_slots_limit"); len(limits) > 0 {
			t.Errorf("an untrusted master was read: %v", limits)
		}
		if err := errors.Join(scrape.Equals(1, "pinchpoint_unreadable", "reading=untrusted_master"),
			scrape.Equals(1, "pinchpoint_unreadable", "reading=pool_master"), scrape.Equals(0, "pinchpoint_pool_waiters", "server=127.0.0.1:9001")); err != nil {
			t.Error(err)
		}

		e := testbed.StartExporter(t, "--phpfpm.address=localhost:9000", "--phpfpm.address=unix:/absent.sock")
		scrape = awaitPool(t, e, map[string]float64{"slots_limit": 2, "slots_idle": 2}, "pool=www")
		if err := scrape.Equals(0, "pinchpoint_scrape_collector_success", "collector=phpfpm"); err != nil {
			t.Errorf("with a named pool absent: %v", err)
		}
	})
}

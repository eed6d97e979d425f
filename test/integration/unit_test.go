//go:build integration

package integration

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestUnitUnderARealSystemd(t *testing.T) {
	testbed.WithSystemd(t, func(t *testing.T) {
		testbed.StartUnit(t, "demo.service", `[Service]
ExecStart=/usr/bin/prlimit --nofile=300:512 sleep 600
ExecReload=/bin/true
LimitNOFILE=256:512
TasksMax=20
Restart=always
RestartSec=0
`)
		nobody := asOrdinaryUser("65534")
		e := testbed.StartExporterBehind(t, nobody, "--unit=demo", "--unit=misspelt")
		const demo = "service=demo.service"
		awaitRunning := func(restarts float64) {
			t.Helper()
			testbed.Eventually(t, func() error {
				pid, err := strconv.ParseFloat(testbed.UnitProperty(t, "demo.service", "MainPID"), 64)
				s := e.Scrape(t)
				return errors.Join(err,
					s.Equals(256, "pinchpoint_unit_limit_nofile", demo, "limit=soft"),
					s.Equals(512, "pinchpoint_unit_limit_nofile", demo, "limit=hard"),
					s.Equals(300, "pinchpoint_process_max_fds", demo),
					s.Equals(pid, "pinchpoint_unit_main_pid", demo),
					s.Equals(1, "pinchpoint_unit_state", demo, "state=active"),
					s.Equals(20, "pinchpoint_unit_tasks_limit", demo),
					s.Equals(1, "pinchpoint_unit_tasks", demo),
					s.Equals(1, "pinchpoint_unit_can_reload", demo),
					s.Equals(restarts, "pinchpoint_unit_restarts_total", demo),
					s.Equals(1, "pinchpoint_unreadable", "reading=unit", "subject=misspelt.service"),
				)
			})
		}
		awaitRunning(0)
		testbed.Run(t, "systemctl", "kill", "--signal=KILL", "demo.service")
		awaitRunning(1)

		testbed.Run(t, "systemctl", "restart", "dbus.service")
		testbed.Run(t, "systemctl", "restart", "demo.service") // which resets systemd's count
		awaitRunning(1)

		testbed.Run(t, "systemctl", "stop", "demo.service")
		testbed.Eventually(t, func() error {
			s := e.Scrape(t)
			if invented := s.Select("pinchpoint_unit_state", "service=misspelt.service"); len(invented) > 0 {
				return fmt.Errorf("a unit that does not exist has %v", invented)
			}
			return errors.Join(s.Equals(1, "pinchpoint_unit_state", demo, "state=inactive"), s.Equals(0, "pinchpoint_unit_main_pid", demo))
		})
	})
}

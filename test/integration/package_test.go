//go:build integration

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	debsVariable = "PINCHPOINT_TEST_DEBS"
	packagedUnit = "pinchpoint.service"
	flagsFile    = "/etc/pinchpoint/flags"
)

func TestDebianPackage(t *testing.T) {
	deb := func(version string) string {
		return filepath.Join(os.Getenv(debsVariable), "pinchpoint_"+version+"_"+runtime.GOARCH+".deb")
	}
	// Built out here, where the Go cache is kept, and not again beside systemd.
	if os.Getenv(debsVariable) == "" {
		t.Setenv(debsVariable, testbed.TempDir(t))
		for _, version := range []string{"1.0.0", "2.0.0"} {
			testbed.Run(t, "make", "-C", testbed.Repository(t), "DIST="+os.Getenv(debsVariable), "VERSION="+version, deb(version))
		}
	}
	testbed.WithSystemd(t, func(t *testing.T) {
		// Container images forbid starting services, and leave out manuals.
		testbed.Run(t, "rm", "-rf", "/usr/sbin/policy-rc.d", "/etc/dpkg/dpkg.cfg.d")
		startFrontAndBackUnits(t)

		testbed.Run(t, "dpkg", "--install", deb("1.0.0"))
		expectPackagedFiles(t)
		testbed.Run(t, "systemctl", "is-enabled", packagedUnit)
		testbed.Run(t, "systemd-analyze", "verify", "--man=no", "--recursive-errors=no", packagedUnit, "pinchpoint.socket")
		testbed.Run(t, "systemd-analyze", "security", "--threshold=39", packagedUnit)
		scrape := expectFrontAndBackSeen(t)
		if err := scrape.Equals(777, "pinchpoint_unit_limit_nofile", "service=back.service", "limit=soft"); err != nil {
			t.Error(err)
		}

		const edited = "--web.listen-address=127.0.0.1:9999\r\n"
		testbed.WriteFile(t, "/", flagsFile, edited)
		testbed.Run(t, "dpkg", "--install", deb("2.0.0"))
		if flags, err := os.ReadFile(flagsFile); err != nil || string(flags) != edited {
			t.Errorf("after the upgrade, the flags are %q, %v", flags, err)
		}
		testbed.Get(t, "http://127.0.0.1:9999/-/healthy")

		testbed.Run(t, "systemctl", "disable", "--now", packagedUnit)
		testbed.Run(t, "dpkg", "--install", deb("2.0.0"))
		if state := testbed.UnitProperty(t, packagedUnit, "ActiveState"); state != "inactive" {
			t.Errorf("an upgrade made a disabled service %s", state)
		}
		testbed.Run(t, "systemctl", "enable", "--now", "pinchpoint.socket")
		scrapeDefaultPort(t)

		testbed.Run(t, "dpkg", "--purge", "pinchpoint")
		if left := testbed.Run(t, "find", "/etc", "/usr/bin", "/usr/lib/systemd", "/usr/share", "/var/lib/systemd", "-name", "*pinchpoint*"); left != "" {
			t.Errorf("the purge left:\n%s", left)
		}
		if exec.CommandContext(t.Context(), "pgrep", "--uid", "pinchpoint").Run() == nil {
			t.Error("the exporter outlived its package")
		}
	})
}

func startFrontAndBackUnits(t *testing.T) {
	t.Helper()
	testbed.StartUnit(t, "back.service", "[Service]\nLimitNOFILE=777\nExecStart="+strings.Join(backCommand(), " "))
	testbed.AwaitListener(t, "127.0.0.1:8000")
	const private = "/var/lib/front"
	if err := os.Mkdir(private, 0o700); err != nil {
		t.Fatal(err)
	}
	config := testbed.WriteFile(t, private, "nginx.conf", strings.ReplaceAll(frontConfig, "{{prefix}}", private))
	testbed.StartUnit(t, "front.service", "[Service]\nType=forking\nExecStart=/usr/sbin/nginx -c "+config)
}

func expectPackagedFiles(t *testing.T) {
	t.Helper()
	testbed.Run(t, "ls",
		"/usr/share/man/man1/pinchpoint.1.gz",
		"/usr/share/doc/pinchpoint/install.md",
		"/usr/share/pinchpoint/prometheus/pinchpoint.rules.yml",
		"/usr/share/pinchpoint/dashboards/pinchpoint-load-test.json")
	if access := testbed.Run(t, "stat", "--format=%a %U:%G", flagsFile); access != "640 root:pinchpoint" {
		t.Errorf("the flags file is %s", access)
	}
	completed := testbed.Run(t, "bash", "-c", `. /usr/share/bash-completion/completions/pinchpoint
		COMP_WORDS=(pinchpoint dia) COMP_CWORD=1; _pinchpoint_bash_autocomplete; echo "${COMPREPLY[@]}"`)
	if completed != "diagnose" {
		t.Errorf("`pinchpoint dia` completes to %q", completed)
	}
	release := "version " + testbed.Run(t, "cat", testbed.Repository(t, "cmd/pinchpoint/VERSION")) + " "
	for _, binary := range []string{"/usr/bin/pinchpoint", testbed.Binary()} {
		if version := testbed.Run(t, binary, "--version"); !strings.Contains(version, release) {
			t.Errorf("%s says %q, want %q", binary, version, release)
		}
	}
}

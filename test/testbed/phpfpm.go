package testbed

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const phpFPMReady = "ready to handle connections"

// PHPFPM is a running PHP-FPM master.
type PHPFPM struct {
	*Process
	// Prefix is the folder that holds php-fpm.conf, and that relative paths start from.
	Prefix string
}

// StartPHPFPM runs PHP-FPM in a new prefix, and returns once it listens. The config is
// the pools' sections; {{prefix}} in it stands for the prefix. A pool with no user runs
// as root. Scripts can be put in the prefix with WriteFile.
//
//	[www]
//	listen = {{prefix}}/www.sock
//	listen.mode = 0666
//	pm = static
//	pm.max_children = 2
func StartPHPFPM(t testing.TB, config string) *PHPFPM {
	t.Helper()
	return StartPHPFPMBehind(t, nil, config)
}

// StartPHPFPMBehind runs PHP-FPM through a wrapper, such as setpriv.
func StartPHPFPMBehind(t testing.TB, wrapper []string, config string) *PHPFPM {
	t.Helper()
	p := &PHPFPM{Prefix: TempDir(t)}
	p.WriteConfig(t, config)
	p.Process = Start(t, slices.Concat(wrapper, []string{phpFPMProgram(), "--nodaemonize", "--force-stderr", "--allow-to-run-as-root", "--no-php-ini",
		"--prefix", p.Prefix, "--fpm-config", p.Path("php-fpm.conf")})...)
	p.awaitOutput(t, phpFPMReady)
	return p
}

// phpFPMProgram allows for Debian, which puts the version in the name.
func phpFPMProgram() string {
	if found, _ := filepath.Glob("/usr/sbin/php-fpm*"); len(found) > 0 {
		return found[len(found)-1]
	}
	return "php-fpm"
}

// Path is the full path of a file in the prefix.
func (p *PHPFPM) Path(name string) string { return filepath.Join(p.Prefix, name) }

// WriteConfig replaces the config without telling the master.
func (p *PHPFPM) WriteConfig(t testing.TB, config string) {
	t.Helper()
	WriteFile(t, p.Prefix, "php-fpm.conf", "[global]\nerror_log = /dev/null\n"+strings.ReplaceAll(config, "{{prefix}}", p.Prefix))
}

// Reload makes the master read its config again, and returns once it has.
func (p *PHPFPM) Reload(t testing.TB) {
	t.Helper()
	before := strings.Count(p.Output(), phpFPMReady)
	p.Signal(syscall.SIGUSR2)
	Eventually(t, func() error {
		if strings.Count(p.Output(), phpFPMReady) == before {
			return fmt.Errorf("PHP-FPM has not reloaded:\n%s", p.Output())
		}
		return nil
	})
}

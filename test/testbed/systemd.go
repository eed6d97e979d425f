package testbed

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed with-systemd.sh
var withSystemdScript string

// WithSystemd runs body beside a real systemd that is PID 1 of new namespaces.
// Every port is free there, and writes are discarded, except those in the
// repository and the temporary folder. Env holds settings of with-systemd.sh,
// such as "CGROUP_V2=1".
func WithSystemd(t *testing.T, body func(t *testing.T), env ...string) {
	t.Helper()
	script := WriteFile(t, TempDir(t), "with-systemd.sh", withSystemdScript)
	// The overlay shows the root file system alone, and these may be on others.
	shared := []string{os.TempDir(), Repository(t), filepath.Dir(Binary())}
	wrapper := append([]string{"env", "SHARE=" + strings.Join(shared, ":")}, env...)
	Reenter(t, body, append(wrapper, "bash", script)...)
}

// StartUnit installs a unit under the systemd of WithSystemd, and starts it.
func StartUnit(t testing.TB, name, content string) {
	t.Helper()
	WriteFile(t, "/etc/systemd/system", name, content)
	Run(t, "systemctl", "daemon-reload")
	Run(t, "systemctl", "start", name)
}

// UnitProperty is one value of `systemctl show`.
func UnitProperty(t testing.TB, unit, property string) string {
	t.Helper()
	return Run(t, "systemctl", "show", "--value", "--property="+property, unit)
}

// Repository joins elements to the root of the source tree.
func Repository(t testing.TB, elements ...string) string {
	t.Helper()
	return filepath.Join(filepath.Dir(Run(t, "go", "env", "GOMOD")), filepath.Join(elements...))
}

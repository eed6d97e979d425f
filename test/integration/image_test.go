//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const imageVariable = "PINCHPOINT_TEST_IMAGE"

func TestImage(t *testing.T) {
	// Built once, and not again in each pod's namespaces.
	if os.Getenv(imageVariable) == "" {
		scratch := testbed.TempDir(t)
		files := testbed.Run(t, "./build-image.sh", testbed.Repository(t), scratch)
		if err := os.Rename(files, filepath.Join(scratch, "files")); err != nil {
			t.Fatal(err)
		}
		t.Setenv(imageVariable, scratch)
	}

	t.Run("ReadsItsOwnUserWithNoCapabilities", func(t *testing.T) {
		testbed.Isolate(t, func(t *testing.T) {
			testbed.Start(t, strings.Fields("setpriv --reuid=65532 --regid=65532 --clear-groups /usr/bin/python3 -m http.server --bind 127.0.0.1 8000")...)
			testbed.AwaitListener(t, "127.0.0.1:8000")
			startContainer(t, container{}, "--log.level=debug")
			// Not the default address, so the image must be listening on all of them.
			exporter := testbed.Exporter{Address: "127.0.0.2:10187"}
			testbed.AwaitListener(t, exporter.Address)
			testbed.Eventually(t, func() error { return exporter.Scrape(t).Equals(1, "pinchpoint_thread_group_threads", "state=idle") })
		})
	})

	t.Run("ReadsOtherUsersWithFourCapabilities", func(t *testing.T) {
		testbed.Isolate(t, func(t *testing.T) {
			testbed.Start(t, backCommand()...)
			testbed.AwaitListener(t, "127.0.0.1:8000")
			// nginx's config and logs exist in its own mount namespace alone.
			private := testbed.TempDir(t)
			testbed.Start(t, "unshare", "--mount", "sh", "-ec",
				`mount -t tmpfs -o mode=700 tmpfs "$0"; printf %s "$1" >"$0/nginx.conf"; exec nginx -c "$0/nginx.conf" -g "daemon off; pid $0/pid;"`,
				private, strings.ReplaceAll(frontConfig, "{{prefix}}", private))
			testbed.AwaitListener(t, "127.0.0.1:80")

			sidecar := startContainer(t, container{capabilities: []string{"sys_ptrace", "dac_read_search", "bpf", "perfmon"}})
			expectFrontAndBackSeen(t)
			status := testbed.Run(t, "cat", fmt.Sprintf("/proc/%d/status", sidecar.PID))
			if !strings.Contains(status, "Uid:\t65532\t65532") || !strings.Contains(status, "CapEff:\t000000c000080004") {
				t.Errorf("want the image's user, with four capabilities:\n%s", status)
			}
		})
	})

	t.Run("ReadsOtherUsersAsRootWithoutEscalation", func(t *testing.T) {
		testbed.Isolate(t, func(t *testing.T) {
			testbed.Start(t, append(asOrdinaryUser("61002"), systemPython, "-m", "http.server", "--bind", "127.0.0.1", "8000")...)
			testbed.AwaitListener(t, "127.0.0.1:8000")
			startContainer(t, patchedSidecar(t))
			exporter := &testbed.Exporter{Address: "127.0.0.1:10187"}
			testbed.AwaitListener(t, exporter.Address)
			awaitFigures(t, exporter, map[string]float64{"thread_group_threads state=idle": 1, "listener_requests_in_flight": 0})
			testbed.Get(t, "http://127.0.0.1:8000/")
			awaitFigures(t, exporter, map[string]float64{"listener_request_duration_seconds_count": 1})
		})
	})

	t.Run("ReadsThePodOfTheManifest", func(t *testing.T) { testbed.Isolate(t, testSidecarManifest) })
}

// container is what a runtime is told. With no user, the image's applies.
type container struct {
	user         string
	capabilities []string
	noEscalation bool
}

// startContainer does what a runtime does: it gives the image a read-only root in a
// mount namespace of its own, and its user a bounding set and no capabilities.
func startContainer(t *testing.T, c container, args ...string) *testbed.Process {
	t.Helper()
	var image struct {
		OCIv1 struct {
			Config struct {
				User            string
				Env, Entrypoint []string
			}
		}
	}
	scratch := os.Getenv(imageVariable)
	if err := json.Unmarshal([]byte(testbed.Run(t, "cat", filepath.Join(scratch, "image.json"))), &image); err != nil {
		t.Fatal(err)
	}
	config, root := image.OCIv1.Config, filepath.Join(scratch, "files")
	chrootNeeds := []string{"sys_chroot", "setuid", "setgid"} // they end with chroot's own run
	bounding := "--bounding-set=-all,+" + strings.ToLower(strings.Join(slices.Concat(chrootNeeds, c.capabilities), ",+"))
	const mounts = `mkdir -p "$0/proc" "$0/sys"; mount --bind -o ro,suid "$0" "$0"; mount -t proc proc "$0/proc"; mount --rbind /sys "$0/sys"; exec "$@"`
	limit := []string{"setpriv", bounding}
	if c.noEscalation {
		limit = append(limit, "--no-new-privs")
	}
	return testbed.Start(t, slices.Concat(
		[]string{"unshare", "--mount", "sh", "-ec", mounts, root, "env", "-i"}, config.Env,
		limit, []string{"chroot", "--userspec=" + cmp.Or(c.user, config.User), root}, config.Entrypoint, args)...)
}

func TestComposePrometheusConfig(t *testing.T) {
	dir := testbed.TempDir(t) // side by side, as compose.yaml mounts them
	testbed.Run(t, "cp", testbed.Repository(t, "deploy/compose/prometheus.yml"), testbed.Repository(t, "deploy/prometheus/pinchpoint.rules.yml"), dir)
	if out := testbed.Run(t, "promtool", "check", "config", filepath.Join(dir, "prometheus.yml")); !strings.Contains(out, "1 rule files found") {
		t.Error(out)
	}
}

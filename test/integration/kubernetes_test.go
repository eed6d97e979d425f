//go:build integration

package integration

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const sidecarManifest = "deploy/kubernetes/sidecar.yaml"

// testSidecarManifest runs Debian's nginx in the layout of the official image, whose logs are links to pipes.
func testSidecarManifest(t *testing.T) {
	var manifest struct {
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct {
					Security struct {
						User  int `yaml:"runAsUser"`
						Group int `yaml:"runAsGroup"`
					} `yaml:"securityContext"`
				}
			}
		}
	}
	for document := range strings.SplitSeq(testbed.Run(t, "cat", testbed.Repository(t, sidecarManifest)), "\n---\n") {
		if err := yaml.Unmarshal([]byte(document), &manifest); err != nil {
			t.Fatal(err)
		}
	}
	pod := manifest.Spec.Template.Spec.Security
	const nginx = `mount -t tmpfs tmpfs /etc/nginx; mount -t tmpfs tmpfs /var/log; mount -t tmpfs tmpfs /tmp
		mkdir -m 777 /var/log/web; mkdir /var/log/nginx; ln -s /dev/stdout /var/log/nginx/access.log; ln -s /dev/stderr /var/log/nginx/error.log
		printf %s "$0" >/etc/nginx/nginx.conf
		setpriv --reuid="$1" --regid="$2" --clear-groups --no-new-privs sh -c "nginx -g 'daemon off;' 2>&1 | cat"`
	testbed.Start(t, "unshare", "--mount", "sh", "-ec", nginx, manifest.Data["nginx.conf"], fmt.Sprint(pod.User), fmt.Sprint(pod.Group))
	testbed.AwaitListener(t, "127.0.0.1:8080")

	sidecar := container{user: fmt.Sprint(pod.User, ":", pod.Group), noEscalation: true}
	startContainer(t, sidecar)
	e := &testbed.Exporter{Address: "127.0.0.1:10187"}
	testbed.AwaitListener(t, e.Address)
	awaitFigures(t, e, map[string]float64{"nginx_log_in_totals": 1})
	nginxGet(t, 3, "/")
	testbed.Run(t, "sh", "-c", "ulimit -n 4096; wrk -c1500 -d1s http://127.0.0.1:8080/")
	nginxAwait(t, e, func(s testbed.Scrape) []error {
		var unseen error
		if s.Sum(nginxErrors, "cause=worker_connections")+s.Sum(nginxErrors, "cause=reusing_connections") == 0 || s.Sum(nginxRequests) < 3 {
			unseen = errors.New("nginx's requests, or its lack of connections, are not seen")
		}
		return []error{unseen, s.Equals(2, "pinchpoint_thread_group_threads", "service=nginx", "state=idle"), s.Equals(511, "pinchpoint_listener_queue_limit", "service=nginx")}
	})
	wantNoFigure(t, e.Scrape(t), "unreadable", "collector=nginx")
}

func TestSidecarManifestIsRestricted(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		program := func(name string) string { return testbed.CondaProgram(t, "kubernetes", name) }
		dir := testbed.TempDir(t)
		testbed.Run(t, "openssl", "genrsa", "-out", dir+"/key")
		testbed.Start(t, program("etcd"), "--data-dir="+dir+"/etcd", "--unsafe-no-fsync")
		testbed.Start(t, program("kube-apiserver"), "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+dir,
			"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
			"--service-account-key-file="+dir+"/key", "--service-account-signing-key-file="+dir+"/key", "--service-account-issuer=test",
			"--token-auth-file="+testbed.WriteFile(t, dir, "tokens", "secret,admin,1,system:masters\n"))
		kubectl := func(args ...string) error {
			argv := slices.Concat([]string{"--server=https://127.0.0.1:6443", "--insecure-skip-tls-verify", "--token=secret", "--cache-dir=" + dir, "--warnings-as-errors"}, args)
			if out, err := exec.CommandContext(t.Context(), program("kubectl"), argv...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		}
		testbed.Eventually(t, func() error {
			return kubectl("label", "--overwrite", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
		})
		testbed.Eventually(t, func() error {
			if err := kubectl("create", "deployment", "lax", "--image=nginx", "--dry-run=server"); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
				return fmt.Errorf("the standard is not in force yet: %w", err)
			}
			return nil
		})
		if err := kubectl("create", "--validate=strict", "--filename="+testbed.Repository(t, sidecarManifest)); err != nil {
			t.Error(err)
		}
		if err := kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn-"); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, func() error {
			return kubectl("patch", "deployment", "web", "--patch-file="+testbed.Repository(t, capabilitiesPatch))
		})
	})
}

const capabilitiesPatch = "deploy/kubernetes/capabilities.patch.yaml"

// patchedSidecar is the container that the patch makes.
func patchedSidecar(t *testing.T) container {
	t.Helper()
	var patch struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Security struct {
							User         int `yaml:"runAsUser"`
							Capabilities struct{ Add []string }
						} `yaml:"securityContext"`
					}
				}
			}
		}
	}
	if err := yaml.Unmarshal([]byte(testbed.Run(t, "cat", testbed.Repository(t, capabilitiesPatch))), &patch); err != nil {
		t.Fatal(err)
	}
	security := patch.Spec.Template.Spec.Containers[0].Security
	return container{user: fmt.Sprint(security.User, ":101"), capabilities: security.Capabilities.Add, noEscalation: true}
}

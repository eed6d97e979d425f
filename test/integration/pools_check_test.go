//go:build integration

package integration

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestCheckCoversPHPFPMAndMongoDB(t *testing.T) {
	testbed.Isolate(t, func(t *testing.T) {
		testbed.StartPHPFPM(t, "[www]\nlisten = 127.0.0.1:9000\npm = static\npm.max_children = 2")
		server := testbed.StartMongoDB(t)
		for _, c := range []struct {
			flag, want string
			passes     bool
		}{
			{"--phpfpm.address=127.0.0.1:9000", "PHP-FPM pool www at 127.0.0.1:9000", true},
			{"--phpfpm.address=127.0.0.1:9001", "nothing on this host listens", false},
			{"--mongodb.uri=" + server.URI, "at " + server.Address, true},
			{"--mongodb.uri=mongodb://u:hunter2@127.0.0.1:9001", "connection refused", false},
		} {
			out, err := exec.CommandContext(t.Context(), testbed.Binary(), "check", c.flag).CombinedOutput()
			if text := string(out); (err == nil) != c.passes || !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") {
				t.Errorf("check %s: %v, want %q in:\n%s", c.flag, err, c.want, out)
			}
		}
	})
}

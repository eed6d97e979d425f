//go:build lab

package lab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

type dashboardFile struct {
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
}

// TestDashboards runs every query of every dashboard on a real Prometheus. It
// scrapes two exporters on one host, and a stack with some of everything.
func TestDashboards(t *testing.T) {
	testbed.WithSystemd(t, func(t *testing.T) {
		flags, targets, loads := startEverything(t)
		targets = append(targets, testbed.StartExporter(t, flags...).Address, testbed.StartExporter(t, "--process=load=-duration=").Address)
		prometheus := testbed.StartPrometheus(t, testbed.PrometheusConfig{Jobs: map[string][]string{"stack": targets}})
		prometheus.Await(t, fmt.Sprint("sum(up) == ", len(targets)))
		start := time.Now()
		var running []*testbed.Process
		for _, load := range loads {
			running = append(running, testbed.Start(t, load...))
		}
		for _, load := range running {
			<-load.Exited()
		}

		variables := strings.NewReplacer("$__rate_interval", "4s", "$instance", "127.0.0.1:.*", "$host", "127.0.0.1", "$service", ".*")
		check := func(what, expr string) {
			value, _, _, err := prometheus.API.QueryRange(t.Context(), variables.Replace(expr), v1.Range{Start: start, End: time.Now(), Step: time.Second})
			if matrix, _ := value.(model.Matrix); err != nil || len(matrix) == 0 {
				t.Errorf("NO DATA for %s: %v", what, err)
			}
		}
		paths, err := filepath.Glob("../../dashboards/*.json")
		if err != nil || len(paths) == 0 {
			t.Fatalf("no dashboards: %v", err)
		}
		for _, path := range paths {
			dashboard := decode[dashboardFile](t, readFile(t, path))
			for _, panel := range dashboard.Panels {
				for _, target := range panel.Targets {
					check(panel.Title+": "+target.LegendFormat, target.Expr)
				}
			}
			for _, variable := range dashboard.Templating.List {
				if variable.Type == "query" {
					_, expr, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(variable.Query, ")"), ", service"), "(")
					check("the variable "+variable.Name, expr)
				}
			}
		}
	})
}

func startEverything(t *testing.T) (flags, targets []string, loads [][]string) {
	t.Helper()
	const queuePort, queueAdminPort, nodePort, blockedPort, probePort, blackboxPort = 8100, 8101, 8110, 8120, 8130, 9115
	pooler := startDatabase(t).behindPgBouncer(t, 4)
	pooler.startApp(t, 20, slowStatement)
	mongo := startMongoDB(t, 100)
	testbed.StartPHPFPM(t, "[blog]\nlisten = {{prefix}}/fpm.sock\npm = static\npm.max_children = 2\n")
	testbed.StartUnit(t, "gateway.service", fmt.Sprintf("[Service]\nLimitNOFILE=4096\nTasksMax=200\nCPUQuota=50%%\nExecStart=%s -listen=%s -queue=10 -admin=%s\n",
		built("goapp"), address(queuePort), address(queueAdminPort)))
	app{name: "chat.js", port: nodePort}.start(t)
	app{name: "wishlist.py", port: blockedPort, options: fmt.Sprint("--workers=2 --sleep=0.2 --mongodb=", mongo.port)}.start(t)
	testbed.Start(t, "prometheus-blackbox-exporter", "--web.listen-address="+address(blackboxPort),
		"--config.file="+testbed.WriteFile(t, testbed.TempDir(t), "blackbox.yml", "modules: {http_2xx: {prober: http}}"))
	testbed.AwaitListener(t, address(blackboxPort))
	// Prometheus asks every target for /metrics, so nginx turns that into a probe. Port 1 refuses, for the error log.
	proxy{ports: []int{appPort, 1}, server: fmt.Sprintf("listen %s; location = /metrics { proxy_pass %sprobe?target=%s; }", address(probePort), url(blackboxPort), url(nodePort))}.start(t)

	targets = []string{address(adminPort), address(queueAdminPort), address(nodePort), address(probePort)}
	loads = [][]string{paced("-connections=12", url(nginxPort)), paced("-connections=40 -rate=60 -fresh", url(queuePort)), paced("-connections=8", url(blockedPort))}
	return slices.Concat(pooler.flags, mongo.flags), targets, loads
}

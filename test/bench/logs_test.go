//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	jsonFormat = `{"time":"$time_local","client":"$remote_addr","request":"$request","status":$status,"bytes":$body_bytes_sent,"agent":"$http_user_agent",` +
		`"request_time":$request_time,"upstream":"$upstream_addr","connect":"$upstream_connect_time","header":"$upstream_header_time","response":"$upstream_response_time"}`

	// blockLines lines are made up, and then written again and again.
	blockLines = 10_000
	// failEvery is how often a request has status 502.
	failEvery = 50
)

// accessLog is a log that a test writes in place of nginx.
type accessLog struct {
	path, format string
	block        []byte
}

func newAccessLog(t *testing.T, format string, upstreams, routes int) accessLog {
	t.Helper()
	log := accessLog{path: testbed.WriteFile(t, testbed.TempDir(t), "access.log", ""), format: format}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range blockLines {
		status, connect := "200", random.ExpFloat64()/1000
		if i%failEvery == 0 {
			status = "502"
		}
		header := connect + random.ExpFloat64()/20
		values := map[string]string{
			"remote_addr": fmt.Sprintf("198.51.100.%d", random.IntN(256)), "remote_user": "-", "time_local": "04/Mar/2026:10:00:00 +0000",
			"request": fmt.Sprintf("GET %sitems/%d HTTP/1.1", routePrefix(random.IntN(routes)), random.IntN(1e5)),
			"status":  status, "body_bytes_sent": fmt.Sprint(random.IntN(1e4)), "http_referer": "-",
			"http_user_agent":       "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
			"upstream_addr":         fmt.Sprintf("10.0.0.%d:8080", random.IntN(upstreams)),
			"upstream_connect_time": fmt.Sprintf("%.3f", connect), "upstream_header_time": fmt.Sprintf("%.3f", header),
			"upstream_response_time": fmt.Sprintf("%.3f", header*1.1), "request_time": fmt.Sprintf("%.3f", header*1.2),
		}
		log.block = fmt.Appendln(log.block, os.Expand(format, func(name string) string { return values[name] }))
	}
	return log
}

func routePrefix(route int) string { return fmt.Sprintf("/api/v%d/", route) }

// follow starts Pinchpoint on the log, and expects it to find so many lines.
func (l accessLog) follow(t *testing.T, lines int, flags ...string) *exporter {
	t.Helper()
	return startPinchpoint(t, l.counted("pinchpoint_nginx_", lines), append(flags, "--nginx.access-log="+l.path, "--nginx.log-format="+l.format)...)
}

func (l accessLog) counted(prefix string, lines int) func(testbed.Scrape) error {
	expectations := []expectation{want(lines, prefix+"requests_total"), want(lines/failEvery, prefix+"requests_total", "status=502")}
	if strings.Contains(l.format, "$request_time") {
		for _, histogram := range []string{"request", "upstream_connect", "upstream_header", "upstream_response"} {
			expectations = append(expectations, want(lines, prefix+histogram+"_duration_seconds_count"))
		}
	}
	return exactly(expectations...)
}

// linesPerCPUSecond appends lines, and returns the rate at which each exporter took them in.
func (l accessLog) linesPerCPUSecond(t *testing.T, lines int, exporters ...*exporter) []float64 {
	t.Helper()
	time.Sleep(time.Second) // for mtail to open the log
	profile(t, exporters[0].process.PID)
	before := make([]time.Duration, len(exporters))
	for i, e := range exporters {
		e.scrape(t)
		before[i] = e.cpu(t)
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	for range lines / blockLines {
		_, err := file.Write(l.block)
		must(t, err)
	}
	must(t, file.Close())
	rates := make([]float64, len(exporters))
	for i, e := range exporters {
		e.await(t)
		rates[i] = float64(lines) / (e.cpu(t) - before[i]).Seconds()
	}
	return rates
}

//go:build bench

package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// hostModel carries on the series of a real host under load, for any time and any number of hosts.
type hostModel []modelSeries

type modelSeries struct {
	name string
	// rate is 0 for a gauge.
	start, rate float64
}

// observeHost watches nginx under wrk, before a Postgres with blocked sessions.
func observeHost(t *testing.T) hostModel {
	t.Helper()
	const seconds = 3
	startNginx(t)
	server := startPostgres(t, 20)
	sessionMix{inTransaction: 1, blocked: 5}.open(t, server.DSN("app", "shop"))
	wrk := testbed.Start(t, "wrk", "--threads=1", "--connections=2", "--duration=1m", "http://"+nginxAddress+"/proxied")
	defer wrk.Stop()
	ours := startPinchpoint(t, atLeast(want(1, "pinchpoint_nginx_requests_total")), "--postgres.dsn="+server.DSN("monitor", "postgres"))
	defer ours.process.Stop()
	ours.await(t)
	before := map[string]float64{}
	for _, sample := range ours.scrape(t).Samples {
		before[sample.Metric.String()] = float64(sample.Value)
	}
	time.Sleep(seconds * time.Second)
	var host hostModel
	for _, sample := range ours.scrape(t).Samples {
		series := modelSeries{name: sample.Metric.String(), start: float64(sample.Value)}
		if isCounter(sample.Metric) {
			series.rate = (series.start - before[series.name]) / seconds
		}
		host = append(host, series)
	}
	return host
}

func isCounter(m model.Metric) bool {
	name := string(m[model.MetricNameLabel])
	switch name[strings.LastIndex(name, "_")+1:] {
	case "total", "sum", "count", "bucket":
		return true
	}
	return false
}

// exposition is a scrape at some second. The load rises and falls, so that no counter's steps repeat.
func (h hostModel) exposition(second float64) []byte {
	progress := second + 3*math.Sin(second/10)
	var text []byte
	for _, series := range h {
		value := math.Round((series.start+series.rate*progress)*1000) / 1000
		text = fmt.Appendln(text, series.name, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return text
}

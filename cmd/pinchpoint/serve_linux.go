package main

import (
	"context"
	"net/http"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"

	"github.com/pinchpoint/pinchpoint/internal/sources"
)

func serveCommand(app *kingpin.Application) command {
	clause := app.Command("serve", "Serve metrics to Prometheus.").Default()
	sourceFlags := sources.AddFlags(clause)
	webFlags := kingpinflag.AddFlags(clause, "127.0.0.1:10187")
	return command{clause, func(ctx context.Context, out console) error {
		set, err := sourceFlags.Open(sources.Options{Logger: out.logger})
		if err != nil {
			return err
		}
		defer set.Start(ctx)()
		mux := http.NewServeMux()
		mux.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
			gather := func() ([]*dto.MetricFamily, error) { return set.Gather(r.Context()), nil }
			promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{}).ServeHTTP(w, r)
		})
		return web.ListenAndServe(&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}, webFlags, out.logger)
	}}
}

//go:build lab

// Command load sends paced HTTP requests to one URL and prints what its clients saw.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	requestTimeout = 5 * time.Second
	// A client that retried at once would turn every outage into a CPU fault.
	failurePause = 200 * time.Millisecond
	readChunk    = 16 << 10
)

type generator struct {
	url         string
	connections int
	idle        int
	rate        float64
	burst       bool
	fresh       bool
	ramp        time.Duration
	readPause   time.Duration
	body        []byte

	mu        sync.Mutex
	latencies []time.Duration
	failed    int
}

func main() {
	var g generator
	duration := flag.Duration("duration", 8*time.Second, "how long to send")
	flag.IntVar(&g.connections, "connections", 10, "clients, each with one request at a time")
	flag.IntVar(&g.idle, "idle", 0, "further clients that send one request and then only stay connected")
	flag.Float64Var(&g.rate, "rate", 0, "requests a second over all clients; 0 sends as fast as answers come")
	flag.BoolVar(&g.burst, "burst", false, "all clients send at the same instant")
	flag.DurationVar(&g.ramp, "ramp", 0, "time over which the clients join, one after another")
	flag.BoolVar(&g.fresh, "fresh", false, "open a connection for each request")
	flag.DurationVar(&g.readPause, "read-pause", 0, "pause after each 16 KiB of a response")
	bodyBytes := flag.Int("body", 0, "bytes to send with each request")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: load [flags] URL")
	}
	g.url, g.body = flag.Arg(0), make([]byte, *bodyBytes)

	ctx, cancel := context.WithTimeout(context.Background(), *duration)
	defer cancel()
	g.run(ctx)
	g.report()
}

func (g *generator) run(ctx context.Context) {
	var interval time.Duration
	if g.rate > 0 {
		interval = time.Duration(float64(g.connections) / g.rate * float64(time.Second))
	}
	var clients sync.WaitGroup
	clients.Go(func() {
		for range g.idle {
			g.send(ctx, g.newClient())
		}
	})
	start := time.Now()
	for i := range g.connections {
		first := start
		switch {
		case g.ramp > 0:
			// Golden-ratio phases keep the requests evenly spaced however many clients have joined.
			_, phase := math.Modf(float64(i) * math.Phi)
			joins := g.ramp * time.Duration(i) / time.Duration(g.connections)
			first = start.Add(joins.Truncate(interval) + time.Duration(phase*float64(interval)))
		case !g.burst:
			first = start.Add(interval * time.Duration(i) / time.Duration(g.connections))
		}
		clients.Go(func() { g.repeat(ctx, first, interval) })
	}
	clients.Wait()
}

func (g *generator) newClient() *http.Client {
	return &http.Client{Timeout: requestTimeout, Transport: &http.Transport{DisableKeepAlives: g.fresh}}
}

// repeat skips the turns that a slow answer made it miss.
func (g *generator) repeat(ctx context.Context, next time.Time, interval time.Duration) {
	client := g.newClient()
	for pause(ctx, time.Until(next)) {
		if !g.send(ctx, client) {
			pause(ctx, failurePause)
		}
		if interval > 0 {
			next = next.Add(time.Since(next).Truncate(interval) + interval)
		}
	}
}

func (g *generator) send(ctx context.Context, client *http.Client) (ok bool) {
	start := time.Now()
	err := g.fetch(ctx, client)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil:
		g.latencies = append(g.latencies, time.Since(start))
	case !ended(ctx):
		g.failed++
	}
	return err == nil
}

func (g *generator) fetch(ctx context.Context, client *http.Client) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.url, bytes.NewReader(g.body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for err == nil {
		if _, err = io.CopyN(io.Discard, response.Body, readChunk); err == nil {
			pause(ctx, g.readPause)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// report prints the same line as report.lua does for wrk.
func (g *generator) report() {
	slices.Sort(g.latencies)
	percentile := func(p int) float64 {
		if len(g.latencies) == 0 {
			return 0
		}
		return g.latencies[len(g.latencies)*p/100].Seconds()
	}
	fmt.Printf("clients saw: answered=%d failed=%d p50=%f p99=%f\n", len(g.latencies), g.failed, percentile(50), percentile(99))
}

// ended reads the clock, because a dial can fail on the deadline before the context does.
func ended(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return !time.Now().Before(deadline)
}

func pause(ctx context.Context, d time.Duration) (completed bool) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return !ended(ctx)
}

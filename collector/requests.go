package collector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
	"github.com/pinchpoint/pinchpoint/internal/host/socket"
	"github.com/pinchpoint/pinchpoint/internal/host/timing"
)

// Requests reports the requests and calls that the kernel timed.
type Requests struct {
	declared
	listeners, peers requestSide
	dropped          *Metric

	host   Shared
	config timing.Config

	// mu keeps Close from a reading that has outlived its scrape.
	mu          sync.Mutex
	timer       *timing.Timer
	unavailable error
	lastDropped uint64
}

// NewRequests returns the "requests" collector. For a recording, its classic buckets are about a tenth apart.
func NewRequests(host Shared, config timing.Config, recording bool) *Requests {
	c := &Requests{host: host, config: config}
	c.listeners, c.peers = newRequestSides(&c.declared, recording)
	c.dropped = c.counter("request_timing_dropped_total", "Connections and messages that were not timed because a map in the kernel was full, or memory was short.")
	return c
}

// Prepare implements Preparer, so that the other collectors' connections are known to be ours.
func (c *Requests) Prepare() { _ = c.load() } // a failure comes again in Collect

// Run implements Runner. Timing starts before the first scrape.
func (c *Requests) Run(ctx context.Context, ready func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.watch(ctx) // a failure comes again in Collect
	ready()
}

// Close implements io.Closer.
func (c *Requests) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Close()
	}
	c.timer, c.unavailable = nil, fs.ErrClosed
	return nil
}

// load is tried again only after a failure that may pass, such as a lack of descriptors.
func (c *Requests) load() (err error) {
	if c.timer != nil || c.unavailable != nil {
		return nil
	}
	if c.timer, err = timing.Open(c.config); timingFix(err) != "" {
		c.unavailable, err = err, nil
	}
	return err
}

// watch tells the kernel of the services as they are now.
func (c *Requests) watch(ctx context.Context) (*socket.Census, error) {
	if err := c.load(); c.timer == nil {
		return nil, err
	}
	census, err := c.host.Sockets.Get(ctx)
	if err != nil {
		return nil, withNetlinkFix(err)
	}
	snapshot, err := c.host.Services.Get(ctx)
	if err != nil {
		return nil, err
	}
	return census, c.timer.Watch(snapshot, census, time.Now())
}

// Collect implements Collector.
func (c *Requests) Collect(ctx context.Context, sink *Sink) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	census, watchErr := c.watch(ctx)
	if c.unavailable != nil {
		sink.Missing(Gap{Reading: "request_timing", Cause: c.unavailable.Error(), Fix: timingFix(c.unavailable)})
	}
	if census == nil {
		return watchErr
	}
	now := time.Now()
	reading, err := c.timer.Read(census, now)
	if err != nil {
		return err
	}
	for i := range reading.Subjects {
		if subject := &reading.Subjects[i]; subject.Outbound {
			c.peers.take(subject, now)
		} else {
			c.listeners.take(subject, now)
		}
	}
	c.listeners.emit(sink, now)
	c.peers.emit(sink, now)
	sink.Add(c.dropped, float64(reading.Dropped))
	if reading.Dropped > c.lastDropped || reading.Refused > 0 {
		sink.Missing(Gap{
			Reading: "request_timing_room",
			Cause:   fmt.Sprintf("some requests or calls are not timed: the kernel is short of memory, or there are over %d listeners or busy peers", timing.MaxPlaces),
			Fix:     "watch fewer services, with --unit or --process",
		})
	}
	c.lastDropped = reading.Dropped
	c.explain(sink, census)
	return watchErr
}

func (c *Requests) explain(sink *Sink, census *socket.Census) {
	if c.timer.TimesUnix {
		sink.Found("requests and calls are timed in the kernel, over TCP and unix sockets")
		return
	}
	sink.Found("requests and calls are timed in the kernel, over TCP")
	for _, l := range census.Listeners {
		if !l.TCP && l.Service != "" {
			sink.Missing(Gap{
				Reading: labelvalue.UnixTimes, Subject: l.Address,
				Cause: "this kernel has no hooks for unix sockets", Fix: "use Linux 6.3 or later, or connect over TCP",
			})
		}
	}
}

func timingFix(err error) string {
	switch {
	case errors.Is(err, timing.ErrNoTypes):
		return "use a kernel with CONFIG_DEBUG_INFO_BTF, and in a container leave /sys mounted"
	case errors.Is(err, timing.ErrOldKernel):
		return "use Linux 5.15 or later with CONFIG_BPF_EVENTS, and without lockdown=confidentiality"
	case errors.Is(err, fs.ErrPermission):
		return "run as root or grant CAP_BPF and CAP_PERFMON, outside a user namespace, and allow the bpf system call; or give --no-collector.requests"
	}
	return ""
}

//go:build lab

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// loginQueue admits one player at a time, and turns the rest away when it is full.
type loginQueue struct {
	waiting                       chan chan struct{}
	admitted, rejected, abandoned atomic.Int64
	waited                        atomic.Int64 // nanoseconds
}

func newLoginQueue(capacity int, admitEvery time.Duration) *loginQueue {
	q := &loginQueue{waiting: make(chan chan struct{}, capacity)}
	go func() {
		for turn := range q.waiting {
			time.Sleep(admitEvery)
			close(turn)
		}
	}()
	return q
}

func (q *loginQueue) join(ctx context.Context) error {
	joined, turn := time.Now(), make(chan struct{})
	select {
	case q.waiting <- turn:
	default:
		q.rejected.Add(1)
		return errors.New("the login queue is full")
	}
	select {
	case <-turn:
		q.admitted.Add(1)
		q.waited.Add(int64(time.Since(joined)))
		return nil
	case <-ctx.Done():
		q.abandoned.Add(1)
		return ctx.Err()
	}
}

func (q *loginQueue) writeMetrics(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintf(w, `# TYPE app_queue_length gauge
app_queue_length{queue="login"} %d
# TYPE app_queue_capacity gauge
app_queue_capacity{queue="login"} %d
# TYPE app_queue_wait_seconds summary
app_queue_wait_seconds_sum{queue="login"} %f
app_queue_wait_seconds_count{queue="login"} %d
# TYPE app_queue_rejections_total counter
app_queue_rejections_total{queue="login"} %d
# TYPE app_queue_abandonments_total counter
app_queue_abandonments_total{queue="login"} %d
`, len(q.waiting), cap(q.waiting), time.Duration(q.waited.Load()).Seconds(), q.admitted.Load(), q.rejected.Load(), q.abandoned.Load())
}

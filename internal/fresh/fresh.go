// Package fresh shares one reading of a source among callers that overlap,
// without ever serving a reading that ended before the caller began.
package fresh

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrStuck means that an earlier read has outlived its deadline and has not returned.
var ErrStuck = errors.New("an earlier read has not returned")

type sinceKey struct{}

// Since marks when a scrape began. Every Get under the returned context accepts
// a reading that ended after that instant, so one scrape reads a source once.
func Since(ctx context.Context, start time.Time) context.Context {
	return context.WithValue(ctx, sinceKey{}, start)
}

// Source runs at most one read at a time. Callers must not modify a reading.
type Source[T any] struct {
	read    func(context.Context) (T, error)
	timeout time.Duration

	mu     sync.Mutex
	latest *reading[T]
}

type reading[T any] struct {
	deadline time.Time
	done     chan struct{}
	ended    time.Time
	value    T
	err      error
}

// NewSource returns a Source whose reads are cancelled after timeout.
func NewSource[T any](timeout time.Duration, read func(context.Context) (T, error)) *Source[T] {
	return &Source[T]{read: read, timeout: timeout}
}

// Get returns a reading, or gives up when ctx ends. The read itself goes on
// until the Source's timeout, so an impatient caller fails nobody else.
func (s *Source[T]) Get(ctx context.Context) (T, error) {
	var none T
	r, err := s.join(ctx)
	if err != nil {
		return none, err
	}
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		return none, fmt.Errorf("no answer in time: %w", ctx.Err())
	}
}

func (s *Source[T]) join(ctx context.Context) (*reading[T], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if r := s.latest; r != nil {
		select {
		case <-r.done:
			if since, ok := ctx.Value(sinceKey{}).(time.Time); ok && r.ended.After(since) {
				return r, nil
			}
		default:
			if now.After(r.deadline) {
				return nil, ErrStuck
			}
			return r, nil
		}
	}
	r := &reading[T]{deadline: now.Add(s.timeout), done: make(chan struct{})}
	s.latest = r
	go s.run(context.WithoutCancel(ctx), r)
	return r, nil
}

func (s *Source[T]) run(ctx context.Context, r *reading[T]) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer func() {
		// A fault in one reader must cost only that reader's metrics.
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("internal error, please report it: %v", cause)
		}
		cancel()
		r.ended = time.Now()
		close(r.done)
	}()
	r.value, r.err = s.read(ctx)
}

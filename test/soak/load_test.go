//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// startLoad sends about 80 requests a second until the test ends.
func (s *stack) startLoad(t *testing.T) {
	for path, status := range map[string]int{"/static": http.StatusOK, "/app": http.StatusOK, "/php": http.StatusOK, "/refused": http.StatusBadGateway} {
		interval := 100 * time.Millisecond
		if path == "/static" {
			interval = 25 * time.Millisecond
		}
		pace(t, path, interval, func(ctx context.Context) error {
			// Clients put secrets in URLs, and so in both of nginx's logs.
			_, err := fetch(ctx, http.DefaultClient, "http://"+nginxAddress+path+"?token="+password, status)
			return err
		})
	}

	var session *pgconn.PgConn
	pace(t, "PgBouncer", 200*time.Millisecond, func(ctx context.Context) (err error) {
		if session == nil || session.IsClosed() {
			if session, err = connectOnce(ctx, s.pgbouncer.DSN("app", "postgres")); err != nil {
				return err
			}
		}
		return session.Exec(ctx, "SELECT pg_sleep(0.05), '"+password+"'").Close()
	})

	items := s.mongodb.Connect(t).Database("shop").Collection("items")
	pace(t, "MongoDB", 200*time.Millisecond, func(ctx context.Context) error {
		_, err := items.CountDocuments(ctx, bson.D{})
		return err
	})
}

// connectOnce keeps the driver from dialling again to cancel a query that timed
// out. PgBouncer 1.18 crashes on such a request while Postgres is frozen.
func connectOnce(ctx context.Context, dsn string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	var dialled atomic.Bool
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dialled.Swap(true) {
			return nil, errors.ErrUnsupported
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return pgconn.ConnectConfig(ctx, config)
}

// pace sends one request at a time. Faults fail many, but a load that never works would prove nothing.
func pace(t *testing.T, name string, interval time.Duration, request func(context.Context) error) {
	var worked, failed int
	var last error
	t.Cleanup(func() {
		if worked <= failed/10 {
			t.Errorf("%d requests to %s worked and %d failed, the last with: %v", worked, name, failed, last)
		}
	})
	repeat(t, interval, func() {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if err := request(ctx); err != nil {
			failed, last = failed+1, err
		} else {
			worked++
		}
	})
}

// repeat calls work in the background, at once and then at each interval, until the test ends.
func repeat(t *testing.T, interval time.Duration, work func()) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ticks := time.Tick(interval); t.Context().Err() == nil; {
			work()
			select {
			case <-ticks:
			case <-t.Context().Done():
			}
		}
	})
}

func fetch(ctx context.Context, client *http.Client, url string, wantStatus int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != wantStatus {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
